// Converts BSON values to columns. A value that does not fit exactly throws BadValue.
#pragma once

#include "connectors/mongodb/client/document.h"
#include "data/cells.h"
#include "records/field_types.h"

namespace floodmark::mongodb {

// In this engine's verbatim encoding, a value is {v: value}, and NULL is a missing field.
inline constexpr std::string_view kEngine = "mongodb";

records::Shape shape_of(const bson_iter_t& value);
// Formats a string, number, time or id as floodmark does, and all else as extended JSON.
std::string plain_text(const bson_iter_t& value);
void append_value(ColumnBuilder& builder, const WireColumn& column, const bson_iter_t& value);

}  // namespace floodmark::mongodb
