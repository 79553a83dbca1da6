// PostgreSQL's text for arrays and composite values: {1,"a b"} and (1,"a b").
#pragma once

#include "data/cells.h"

namespace floodmark::postgres {

// Returns any value as the server parses it. The cell must not be NULL.
std::string literal_text(const ColumnView& column, const Type& type, std::int64_t row);
// Appends any value that the server has printed. Throws BadValue.
void append_literal(ColumnBuilder& column, std::string_view text);

// Returns the fields of (1,,"a ""b"""): a 1, a NULL, and the text a "b".
std::vector<std::optional<std::string>> parse_record(std::string_view text);

// Returns how many dimensions the arrays of a list have. A list in it that has a name of its own is
// not one of them.
int array_dimensions(const Type& list);
[[noreturn]] void fail_dimensions(int found, const Type& list);
[[noreturn]] void fail_bounds();

}  // namespace floodmark::postgres
