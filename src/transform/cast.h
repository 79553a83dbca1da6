// Exact conversions between types: a value arrives as it is, or the error names its column and row.
#pragma once

#include "data/cells.h"

namespace floodmark {

// The text that a cast to `to` parses. It is the cell's own, but for floats and booleans.
std::string text_for_cast(const ColumnView& column, const Type& from, const Type& to,
                          std::int64_t row);

// `first_row` is the position of the array's first row in the whole read.
std::shared_ptr<arrow::ArrayData> cast(const std::shared_ptr<arrow::ArrayData>& values,
                                       const Type& from, const Column& to, std::int64_t first_row);

// Batches of `from` as batches of `to`.
std::unique_ptr<BatchStream> cast_rows(std::unique_ptr<BatchStream> input, Schema from,
                                       WireSchema to);

// Of JSON texts, the strings lose their quotes and escapes.
std::shared_ptr<arrow::ArrayData> unquote_json(const arrow::ArrayData& values);

// For a column with a text layout.
std::shared_ptr<arrow::ArrayData> strip_nul(const arrow::ArrayData& values);

}  // namespace floodmark
