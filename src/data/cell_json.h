// Values as JSON, with every digit. This is the exact text of a list, a struct or a map.
#pragma once

#include "data/cells.h"
#include "data/json_value.h"

namespace floodmark {

// Writes one line. A value that JSON lacks, such as NaN or a time, becomes a string. A map becomes
// an object, with its keys as text.
void append_json(std::string& json, const ColumnView& column, const Type& type, std::int64_t row);

// Reads that back. A struct may also come as an array of its fields. Throws BadValue unless the
// builder's type holds the value exactly.
void append_parsed(ColumnBuilder& column, const JsonValue& value);

}  // namespace floodmark
