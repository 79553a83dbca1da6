// Tells which texts a spreadsheet takes for formulas when it opens a CSV file. Quotes around a
// field do not prevent that, and some spreadsheets skip the white space that it begins with.
#pragma once

#include <string_view>

namespace floodmark::files {

// Whether it begins with =, +, - or @, or with a tab or a carriage return.
bool begins_like_formula(std::string_view text);

// Whether it begins with =, or begins with +, - or @ and calls a function, a program or another
// file. A phone number and a dash call nothing.
bool is_live_formula(std::string_view text);

}  // namespace floodmark::files
