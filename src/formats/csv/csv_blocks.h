// Cuts a CSV file into blocks of whole records for Arrow's parser, and holds its quotes to the
// rules, which that parser does not: it would drop a stray one, and let an open one swallow the
// file.
#pragma once

#include <arrow/csv/options.h>

#include "formats/text_input.h"

namespace floodmark::files {

struct TextBlock {
  std::string text;
  std::int64_t first_line = 1;
};

arrow::csv::ParseOptions parse_options(const ReadOptions& options, char delimiter);

class CsvBlocks {
 public:
  // Both must outlive it.
  CsvBlocks(const Input& input, const ReadOptions& options);

  // The start of the file, up to a line break.
  std::string_view sample();
  // Passes over this many bytes of the sample, and says how the rest is separated.
  void begin(std::size_t skipped, char delimiter);
  std::optional<TextBlock> next();

 private:
  bool fill();
  std::size_t without_footer() const;
  std::size_t closing_quote(std::string_view text, std::size_t opening) const;
  std::size_t whole_records(std::string_view text) const;
  [[noreturn]] void fail_at(std::size_t offset, std::string_view problem) const;

  const Input& input_;
  const ReadOptions& options_;
  TextInput text_;
  std::string buffer_;
  char delimiter_ = ',';
  bool ended_ = false;
  std::int64_t line_ = 1;
};

}  // namespace floodmark::files
