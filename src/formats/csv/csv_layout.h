#pragma once

#include "formats/format.h"

namespace floodmark::files {

struct CsvLayout {
  char delimiter = ',';
  std::size_t data_start = 0;  // This is the byte after the header.
  std::int64_t header_line = 1;
  std::size_t named = 0;   // Counts the header's fields.
  Names names;             // Each row has one field per name. A name may be empty.
  bool is_padded = false;  // A space follows each delimiter.
};

// Warns if it skips a title, and fails if it cannot tell the header from the rows. A file with no
// rows gets no names.
CsvLayout find_layout(const Input& input, std::string_view sample, Format format,
                      const ReadOptions& options);

// Says whether a row of one label and some numbers holds totals. "Total Wine" may be a name.
enum class Totals : std::uint8_t { kNo, kPerhaps, kSurely };
Totals judge_totals(const Names& row);
// Says whether a last row, whose first cell is unlike those above, may be sums or a note.
bool looks_like_a_footer(const Names& last);

}  // namespace floodmark::files
