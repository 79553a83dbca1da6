// Cuts a CSV file into blocks of whole records for Arrow's parser. It also checks the quotes, since
// that parser would drop a stray quote and let an open one swallow the file.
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
  // Both arguments must outlive this object.
  CsvBlocks(const Input& input, const ReadOptions& options);

  // Returns the start of the file, up to a line break.
  std::string_view sample();
  // Skips this many bytes of the sample, and sets the delimiter for the rest.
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
