// Values as JSON, with every digit.
#pragma once

#include <arrow/array/array_base.h>

#include "data/cells.h"

namespace floodmark {

void append_json_string(std::string& json, std::string_view text);
// Writes one line. A value that JSON lacks, such as NaN or a time, becomes a string.
void append_json(std::string& json, const ColumnView& column, const Type& type, std::int64_t row);

// Converts lists and structs to JSON. A map becomes an object, with its keys as text.
std::shared_ptr<arrow::ArrayData> nested_as_json(const arrow::Array& values,
                                                 const std::string& name);

}  // namespace floodmark
