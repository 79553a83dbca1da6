// Exact conversions between types: a value arrives as it is, or the error names its column and row.
#pragma once

#include "data/cells.h"

namespace floodmark {

// Returns the text that a cast to `to` parses. Only floats and booleans differ from cell_text().
std::string text_for_cast(const ColumnView& column, const Type& from, const Type& to,
                          std::int64_t row);

// Appends one cell, which may be NULL, as the builder's type. Throws BadValue.
void append_cast(ColumnBuilder& output, const ColumnView& input, const Type& from,
                 std::int64_t row);

// `first_row` is the position of the array's first row in the whole read.
std::shared_ptr<arrow::ArrayData> cast(const std::shared_ptr<arrow::ArrayData>& values,
                                       const Type& from, const Column& to, std::int64_t first_row);

std::unique_ptr<BatchStream> cast_rows(std::unique_ptr<BatchStream> input, Schema from,
                                       const WireSchema& to);

// Removes the quotes and escapes from values that are JSON strings.
std::shared_ptr<arrow::ArrayData> unquote_json(const arrow::ArrayData& values);

// Removes NUL characters from text, also inside lists, structs and maps.
std::shared_ptr<arrow::ArrayData> strip_nul(const std::shared_ptr<arrow::ArrayData>& values,
                                            const Type& type);

}  // namespace floodmark
