// Converts values to cells. A workbook's numbers are doubles of which it shows 15 digits, and its
// times are numbers of days with a millisecond's precision.
#pragma once

#include "data/cells.h"

namespace floodmark::files {

inline constexpr std::int64_t kSheetRows = 1 << 20;
inline constexpr std::size_t kSheetColumns = 1 << 14;

struct XlsxNumber {
  std::string digits;
  int style = 0;  // This indexes xlsx_number_formats().
};

// Lists the cell formats. The first is the general one, and the second is for text.
Names xlsx_number_formats();
inline constexpr int kXlsxTextStyle = 1;

// Whether a workbook holds ordinary values of this type as numbers.
bool is_xlsx_number(const Type& type);
// Converts a non-NULL cell of such a type. Returns nothing if no number holds it exactly.
std::optional<XlsxNumber> xlsx_number(const ColumnView& column, const Type& type, std::int64_t row);

// A cell's limit counts UTF-16 code units.
std::size_t utf16_length(std::string_view text);
void append_xlsx_text(std::string& xml, std::string_view text);

}  // namespace floodmark::files
