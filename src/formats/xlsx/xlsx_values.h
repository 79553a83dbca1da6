// A value as a workbook's cell holds it. Its numbers are doubles of which it shows 15 digits, and
// its times are numbers of days with a millisecond's precision.
#pragma once

#include "data/cells.h"

namespace floodmark::files {

struct XlsxNumber {
  std::string digits;
  int style = 0;  // A position in xlsx_number_formats().
};

// The formats that cells are shown in. The first is the general one, and the second is for text.
Names xlsx_number_formats();
inline constexpr int kXlsxTextStyle = 1;

// Whether a workbook holds the usual values of this type as numbers.
bool is_xlsx_number(const Type& type);
// For a cell of such a type that is not NULL. Nothing if no number holds the value exactly.
std::optional<XlsxNumber> xlsx_number(const ColumnView& column, const Type& type, std::int64_t row);

// A cell's limit counts UTF-16 code units.
std::size_t utf16_length(std::string_view text);
void append_xlsx_text(std::string& xml, std::string_view text);

}  // namespace floodmark::files
