// BSON values into a batch's columns. What does not fit exactly throws BadValue.
#pragma once

#include "connectors/mongodb/client/document.h"
#include "data/cells.h"
#include "records/field_types.h"

namespace floodmark::mongodb {

// Verbatim, a value is a document with one field, and NULL is a field that is missing.
inline constexpr std::string_view kEngine = "mongodb";

records::Shape shape_of(const bson_iter_t& value);
// A string, number, time or id as floodmark spells it; all else as extended JSON.
std::string plain_text(const bson_iter_t& value);
void append_value(ColumnBuilder& builder, const WireColumn& column, const bson_iter_t& value);

}  // namespace floodmark::mongodb
