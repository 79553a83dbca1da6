#include "files/formats/csv_cells.h"

namespace floodmark::files {

CsvCells::CsvCells(const Input& input, const ReadOptions& options, const CsvLayout& layout,
                   const TextBlock& block)
    : input_(input),
      options_(options),
      layout_(layout),
      block_(block),
      parser_(arrow::system_memory_pool(), settings(&problem_),
              static_cast<int>(layout.names.size()), 1, INT32_MAX) {
  std::uint32_t length = 0;
  const arrow::Status status = parser_.Parse(block.text, &length);
  if (!problem_.empty()) fail(ErrorKind::kData, "{}", problem_);
  input.must(status);
  if (length != block.text.size())
    input.fail_at(block.first_line + count_lines(block.text.substr(0, length)),
                  "the row does not end. Check its quotes and escapes.");
  is_left_out_.resize(parser_.num_rows());
  // With one column, an empty line is a NULL, and any word may be a value.
  if (layout.names.size() == 1) return;
  if (!options.keeps_empty_rows)
    empty_rows_ = leave_out(
        [](std::size_t, std::string_view text, bool quoted) { return text.empty() && !quoted; });
  if (!options.is_ours && layout.header_line > 0) {
    repeated_headers_ = leave_out([&layout](std::size_t column, std::string_view text, bool) {
      if (text.starts_with("\uFEFF")) text.remove_prefix(3);
      return text == layout.names[column];
    });
  }
}

arrow::csv::ParseOptions CsvCells::settings(std::string* problem) const {
  arrow::csv::ParseOptions settings = parse_options(options_, layout_.delimiter);
  settings.ignore_empty_lines = layout_.names.size() > 1;
  settings.invalid_row_handler = [this, problem](const arrow::csv::InvalidRow& row) {
    if (row.text.find_first_not_of(std::string(" \t\r\n") + layout_.delimiter) ==
        std::string_view::npos)
      return arrow::csv::InvalidRowResult::Skip;
    const std::string_view above(block_.text.data(), row.text.data());
    *problem = fmt::format(
        "{}, line {}: the row has {} fields, and {} has {}: '{}'. Mend it, or see the options "
        "delimiter, skip_rows and skip_footer.",
        input_.name, block_.first_line + count_lines(above), row.actual_columns,
        layout_.header_line > 0 ? fmt::format("the header on line {}", layout_.header_line)
                                : "the first",
        layout_.named, excerpt(row.text, 60));
    return arrow::csv::InvalidRowResult::Error;
  };
  return settings;
}

std::int64_t CsvCells::leave_out(
    const std::function<bool(std::size_t, std::string_view, bool)>& test) {
  std::vector<char> passes(is_left_out_.size(), 1);
  auto count = std::ssize(passes);
  for (std::size_t column = 0; column < layout_.names.size() && count > 0; ++column) {
    each_field(column, [&](int row, std::string_view text, bool quoted) {
      if (passes[row] == 0 || (is_left_out_[row] == 0 && test(column, text, quoted))) return;
      passes[row] = 0;
      --count;
    });
  }
  for (std::size_t row = 0; count > 0 && row < passes.size(); ++row)
    is_left_out_[row] = static_cast<char>(is_left_out_[row] | passes[row]);
  return count;
}

// The line that the row ends on.
std::int64_t CsvCells::line_of(int row) const {
  if (!lines_) lines_ = count_lines(block_.text);
  if (lines_ == parser_.num_rows()) return block_.first_line + row;
  std::string unused;
  arrow::csv::BlockParser parser(arrow::system_memory_pool(), settings(&unused), parser_.num_cols(),
                                 1, row + 1);
  std::uint32_t length = 0;
  input_.must(parser.Parse(block_.text, &length));
  return block_.first_line + count_lines(std::string_view(block_.text).substr(0, length)) - 1;
}

// To the parser, a quote after a space is part of the value.
std::string_view CsvCells::unpadded(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const bool is_quoted =
      text.size() >= 2 && text.starts_with('"') && text.find('"', 1) == text.size() - 1;
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace floodmark::files
