#pragma once

#include <arrow/csv/parser.h>

#include "formats/csv/csv_blocks.h"
#include "formats/csv/csv_layout.h"

namespace floodmark::files {

// Parses one block of a CSV file. The constructor's arguments must outlive it.
class CsvCells {
 public:
  // Fails for a row with more or fewer fields than the header.
  CsvCells(const Input& input, const ReadOptions& options, const CsvLayout& layout,
           const TextBlock& block);

  std::int64_t rows() const { return parser_->num_rows() - empty_rows_ - repeated_headers_; }
  // These two count the rows that are left out.
  std::int64_t empty_rows() const { return empty_rows_; }
  std::int64_t repeated_headers() const { return repeated_headers_; }
  // Returns the last rows that are not left out, in order.
  std::vector<int> last_rows(std::size_t most) const;
  std::int64_t line_of(int row) const;

  // Calls visit(row, text, quoted) for each cell of the column, with no text for NULL.
  template <typename Visit>
  void each(std::size_t column, const Visit& visit) const {
    each_field(column, [&](int row, std::string_view text, bool quoted) {
      if (is_left_out_[row] != 0) return;
      if (layout_.is_padded && !quoted) text = unpadded(text);
      const bool is_null = (text.empty() && !quoted) ||
                           (!options_.null_values.empty() && contains(options_.null_values, text));
      visit(row, is_null ? std::nullopt : std::optional(text), quoted);
    });
  }

 private:
  struct Faults {
    std::string problem;
    // Each pair is where a short row ends, and how many fields must be added to it.
    std::vector<std::pair<std::size_t, std::size_t>> short_rows;
  };

  template <typename Visit>
  void each_field(std::size_t column, const Visit& visit) const {
    int row = 0;
    std::ignore = parser_->VisitColumn(
        static_cast<int>(column), [&](const std::uint8_t* bytes, std::uint32_t size, bool quoted) {
          visit(row++, std::string_view(reinterpret_cast<const char*>(bytes), size), quoted);
          return arrow::Status::OK();
        });
  }

  static std::string_view unpadded(std::string_view text);
  Faults parse();
  void fill_short_rows(const Faults& faults);
  arrow::csv::ParseOptions settings(Faults& faults) const;
  // Leaves out the rows whose every field passes the test, and counts them.
  std::int64_t leave_out(const std::function<bool(std::size_t, std::string_view, bool)>& test);

  const Input& input_;
  const ReadOptions& options_;
  const CsvLayout& layout_;
  std::int64_t first_line_;
  std::string_view text_;  // This views the block's text, or `filled_`.
  std::string filled_;
  std::unique_ptr<arrow::csv::BlockParser> parser_;
  std::vector<char> is_left_out_;
  std::int64_t empty_rows_ = 0;
  std::int64_t repeated_headers_ = 0;
  mutable std::optional<std::int64_t> lines_;
};

}  // namespace floodmark::files
