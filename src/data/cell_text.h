// Every value has one exact text. Casts between types, engines that store text, marks and
// comparisons all go through it, so that "exact" is defined once.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "data/cells.h"

namespace floodmark {

using Uuid = std::array<char, 16>;

// Takes true, t, yes, y and 1, and their opposites, in any case.
std::optional<bool> try_parse_boolean(std::string_view text);

// The cell must not be NULL. Binary values come back as they are, a geometry as the hex digits of
// its extended WKB, and a list, struct or map as JSON.
std::string cell_text(const ColumnView& column, const Type& type, std::int64_t row);

// Like cell_text(), but writes binary values as \x and hex digits, for text-only formats.
std::string printable_text(const ColumnView& column, const Type& type, std::int64_t row);

// Returns a column that repeats one value, or NULL.
std::shared_ptr<arrow::ArrayData> repeated(const Type& type, const std::optional<std::string>& text,
                                           std::int64_t rows);

// Throws BadValue unless the builder's type holds exactly the value that the text spells.
void append_text(ColumnBuilder& column, std::string_view text);

// These convert one value to and from the bytes of its layout, for any type but a nested one. A
// boolean is one byte.
std::string raw_of_text(const Type& type, std::string_view text);
std::shared_ptr<arrow::ArrayData> column_of_raw(const Type& type, std::string_view raw);
// Parses the text as append_text() does, and prints it as cell_text() does.
std::string canonical_text(const Type& type, std::string_view text);

}  // namespace floodmark
