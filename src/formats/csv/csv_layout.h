#pragma once

#include "formats/format.h"

namespace floodmark::files {

// What the start of a CSV file shows.
struct CsvLayout {
  char delimiter = ',';
  std::size_t data_start = 0;  // The byte after the header.
  std::int64_t header_line = 1;
  std::size_t named = 0;   // The fields that the header has. Every row has a field for each name.
  Names names;             // Some may be empty. None for a file with no rows.
  bool is_padded = false;  // A space follows each delimiter.
};

// Warns of a title that it passes over, and fails if it cannot tell the header from the rows.
CsvLayout find_layout(const Input& input, std::string_view sample, Format format,
                      const ReadOptions& options);

// Of a row with one label and else only numbers. "Total Wine" may be a name.
enum class Totals : std::uint8_t { kNo, kPerhaps, kSurely };
Totals judge_totals(const Names& row);
// For a last row whose first cell is unlike all above it: whether it may be sums or a note.
bool looks_like_a_footer(const Names& last);

}  // namespace floodmark::files
