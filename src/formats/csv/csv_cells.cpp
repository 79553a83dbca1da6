#include "formats/csv/csv_cells.h"

namespace floodmark::files {

CsvCells::CsvCells(const Input& input, const ReadOptions& options, const CsvLayout& layout,
                   const TextBlock& block)
    : input_(input),
      options_(options),
      layout_(layout),
      first_line_(block.first_line),
      text_(block.text) {
  if (const Faults faults = parse(); !faults.short_rows.empty()) {
    fill_short_rows(faults);
    parse();
  }
  is_left_out_.resize(parser_->num_rows());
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

CsvCells::Faults CsvCells::parse() {
  Faults faults;
  parser_ = std::make_unique<arrow::csv::BlockParser>(arrow::system_memory_pool(), settings(faults),
                                                      static_cast<int>(layout_.names.size()), 1,
                                                      INT32_MAX);
  std::uint32_t length = 0;
  const arrow::Status status = parser_->Parse(text_, &length);
  if (!faults.problem.empty()) fail(ErrorKind::kData, "{}", faults.problem);
  input_.must(status);
  if (length != text_.size())
    input_.fail_at(first_line_ + count_lines(text_.substr(0, length)),
                   "the row does not end. Check its quotes and escapes.");
  return faults;
}

void CsvCells::fill_short_rows(const Faults& faults) {
  std::size_t copied = 0;
  for (const auto& [end, lacking] : faults.short_rows) {
    filled_.append(text_.substr(copied, end - copied)).append(lacking, layout_.delimiter);
    copied = end;
  }
  text_ = filled_.append(text_.substr(copied));
}

arrow::csv::ParseOptions CsvCells::settings(Faults& faults) const {
  arrow::csv::ParseOptions settings = parse_options(options_, layout_.delimiter);
  settings.ignore_empty_lines = layout_.names.size() > 1;
  settings.invalid_row_handler = [this, &faults](const arrow::csv::InvalidRow& row) {
    if (row.text.find_first_not_of(std::string(" \t\r\n") + layout_.delimiter) ==
        std::string_view::npos)
      return arrow::csv::InvalidRowResult::Skip;
    const std::string_view above(text_.data(), row.text.data());
    const bool is_short = row.actual_columns < row.expected_columns;
    // A row need not have the delimiters that a spreadsheet leaves after the last name.
    if (is_short && (options_.fills_short_rows ||
                     (layout_.header_line > 0 &&
                      std::all_of(layout_.names.begin() + row.actual_columns, layout_.names.end(),
                                  std::mem_fn(&std::string::empty))))) {
      faults.short_rows.emplace_back(above.size() + row.text.size(),
                                     row.expected_columns - row.actual_columns);
      return arrow::csv::InvalidRowResult::Skip;
    }
    faults.problem = fmt::format(
        "{}, line {}: the row has {} fields, and {} has {}: '{}'. Fix it, or {}see the options "
        "delimiter, skip_rows and skip_footer.",
        input_.name, first_line_ + count_lines(above), row.actual_columns,
        layout_.header_line > 0 ? fmt::format("the header on line {}", layout_.header_line)
                                : "the first",
        layout_.named, excerpt(row.text, 60),
        is_short ? "end it in NULLs with short_rows=fill, or " : "");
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

std::vector<int> CsvCells::last_rows(std::size_t most) const {
  std::vector<int> rows;
  for (int row = parser_->num_rows() - 1; row >= 0 && rows.size() < most; --row) {
    if (is_left_out_[row] == 0) rows.insert(rows.begin(), row);
  }
  return rows;
}

// Returns the line that the row ends on.
std::int64_t CsvCells::line_of(int row) const {
  if (!lines_) lines_ = count_lines(text_);
  if (lines_ == parser_->num_rows()) return first_line_ + row;
  Faults unused;
  arrow::csv::BlockParser parser(arrow::system_memory_pool(), settings(unused), parser_->num_cols(),
                                 1, row + 1);
  std::uint32_t length = 0;
  input_.must(parser.Parse(text_, &length));
  return first_line_ + count_lines(text_.substr(0, length)) - 1;
}

// To the parser, a quote after a space is part of the value.
std::string_view CsvCells::unpadded(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const bool is_quoted =
      text.size() >= 2 && text.starts_with('"') && text.find('"', 1) == text.size() - 1;
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace floodmark::files
