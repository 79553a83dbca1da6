// A sheet is written out as CSV and read as one, so that both find their header and types alike.
// Text cells are quoted there, and no others are.
#include <charconv>
#include <cmath>

#include "data/number_text.h"
#include "data/time_text.h"
#include "formats/xlsx/workbook.h"
#include "formats/xlsx/xlsx_values.h"
#include "storage/spool.h"

namespace floodmark::files {
namespace {

using Shown = Workbook::Shown;

std::string date_or_timestamp(const Instant& instant) {
  return instant.is_midnight() ? date_text(static_cast<std::int32_t>(instant.day()))
                               : instant.text(false);
}

// A time is a count of days, with about a millisecond's precision.
std::string time_of(double days, Shown shown, bool from_1904) {
  constexpr std::int64_t kMillisPerDay = 86'400'000;
  const std::int64_t millis = std::llround(days * kMillisPerDay);
  if (shown == Shown::kDuration || (shown == Shown::kClock && millis <= kMillisPerDay))
    return (millis < 0 ? "-" : "") + time_text(std::abs(millis) * 1000);
  // Excel takes 1900 for a leap year.
  const std::int64_t days_to_1970 = from_1904 ? 24'107 : (days < 60 ? 25'568 : 25'569);
  return date_or_timestamp(Instant::from_ticks(millis - days_to_1970 * kMillisPerDay, 1000));
}

class SheetReader {
 public:
  // Each row comes with its number, and its cells as CSV fields.
  using Visit = std::function<void(std::int64_t, Names&)>;

  SheetReader(const Input& input, Workbook& book) : input_(input), book_(book) {}

  void read(const Workbook::Sheet& sheet, const Visit& visit) {
    row_ = 0;
    const bool found = book_.parse(
        sheet.part,
        {[this](std::string_view element, XmlVisitor::Attributes& has) { open(element, has); },
         [this](std::string_view text) { text_.add(text); },
         [&](std::string_view element) {
           text_.close(element);
           if (element == "c") end_cell();
           if (element == "row" && !cells_.empty()) visit(row_, cells_);
         }});
    if (!found) book_.fail_damaged("the sheet " + sheet.name + " is missing");
  }

 private:
  void open(std::string_view element, XmlVisitor::Attributes& has) {
    text_.open(element);
    if (element == "row") {
      const std::int64_t row = try_parse_integer(has["r"]).value_or(row_ + 1);
      if (row <= row_ || row > kSheetRows) book_.fail_damaged("its rows are out of order");
      row_ = row;
      column_ = 0;
      cells_.clear();
    } else if (element == "c") {
      std::size_t column = 0;
      for (const char letter : has["r"].substr(0, 4))
        column = is_upper(letter) ? column * 26 + (letter - 'A' + 1) : column;
      if (column != 0 && column <= column_) book_.fail_damaged("its cells are out of order");
      column_ = column != 0 ? column : column_ + 1;
      if (column_ > kSheetColumns) book_.fail_damaged("a row has too many cells");
      type_ = has["t"];
      style_ = static_cast<std::size_t>(try_parse_integer(has["s"]).value_or(0));
      is_formula_ = false;
    }
    is_formula_ = is_formula_ || element == "f";
  }

  std::string number_field(const std::string& text) const {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size())
      book_.fail_damaged(fmt::format("a cell's number is '{}'", excerpt(text, 40)));
    constexpr double kLastDay = 2'958'466;
    const Shown shown = book_.shown(style_);
    if (shown != Shown::kNumber && (number >= 0 || shown != Shown::kDate) &&
        std::abs(number) < kLastDay)
      return time_of(number, shown, book_.counts_from_1904());
    // Excel writes 19.9 as 19.899999999999999.
    return std::ranges::all_of(text, is_digit) || !std::isfinite(number)
               ? text
               : Decimal::parse(float_text(number)).text();
  }

  void end_cell() {
    std::string field = text_.take();
    if (field.empty() && is_formula_ && type_ != "str")
      input_.fail_at(row_, fmt::format("the formula in column {} has no stored result. Open the "
                                       "workbook in a spreadsheet and save it.",
                                       column_));
    if (field.empty()) return;
    if (type_ == "s") {
      const auto index = static_cast<std::size_t>(try_parse_integer(field).value_or(-1));
      if (index >= book_.strings().size()) book_.fail_damaged("a cell's string is missing");
      field = enclose(book_.strings()[index], '"');
    } else if (type_ == "b") {
      field = field == "0" || field == "false" ? "false" : "true";
    } else if (type_ == "d" && field.find_first_of(",\"\r\n") == std::string::npos) {
      if (const auto time = Instant::try_parse(field)) field = date_or_timestamp(*time);
    } else {
      field = type_.empty() || type_ == "n" ? number_field(field) : enclose(field, '"');
    }
    cells_.resize(column_);
    cells_.back() = std::move(field);
  }

  const Input& input_;
  Workbook& book_;
  RichText text_;
  Names cells_;
  std::int64_t row_ = 0;
  std::size_t column_ = 0;
  std::string type_;
  std::size_t style_ = 0;
  bool is_formula_ = false;
};

// Holds a visible, non-empty sheet and its first rows as CSV fields.
struct FilledSheet {
  const Workbook::Sheet* sheet;
  std::vector<Names> first_rows;

  bool has_header(const Schema& columns) const {
    return std::ranges::any_of(first_rows, [&columns](const Names& row) {
      return std::ranges::all_of(columns, [&row](const Column& column) {
        return contains(row, enclose(column.name, '"'));
      });
    });
  }
};

std::vector<FilledSheet> filled_sheets(const Input& input, Workbook& book) {
  constexpr std::size_t kRowsLookedAt = 10;
  struct Enough : std::exception {};
  std::vector<FilledSheet> sheets;
  for (const Workbook::Sheet& sheet : book.sheets()) {
    if (sheet.is_hidden) continue;
    FilledSheet found{&sheet};
    bool is_filled = false;
    try {
      SheetReader(input, book).read(sheet, [&found](std::int64_t, Names& cells) {
        found.first_rows.push_back(cells);
        if (found.first_rows.size() == kRowsLookedAt) throw Enough();
      });
    } catch (const Enough&) {
      is_filled = true;
    } catch (const Error& error) {
      // An error in a sheet is reported only if that sheet is read.
      if (error.kind() != ErrorKind::kData) throw;
      is_filled = true;
    }
    if (is_filled || !found.first_rows.empty()) sheets.push_back(std::move(found));
  }
  return sheets;
}

std::unique_ptr<TableFile> open_sheet(const Input& input, Workbook& book,
                                      const Workbook::Sheet& sheet, ReadOptions options) {
  SheetReader reader(input, book);
  std::size_t width = 0;
  std::size_t margin = kSheetColumns;
  reader.read(sheet, [&](std::int64_t, Names& cells) {
    width = std::max(width, cells.size());
    margin = std::min<std::size_t>(
        margin, std::ranges::find_if_not(cells, &std::string::empty) - cells.begin());
  });
  const auto spool = std::make_shared<Spool>();
  std::int64_t lines = 0;
  reader.read(sheet, [&](std::int64_t row, Names& cells) {
    cells.resize(width);
    // Empty lines stand for empty rows, so that messages give the row's number.
    const std::string gap(row - std::exchange(lines, row) - 1, '\n');
    spool->append(fmt::format(
        "{}{}\n", gap,
        fmt::join(cells.begin() + static_cast<std::ptrdiff_t>(margin), cells.end(), ",")));
  });
  options.encoding = "UTF-8";
  options.delimiter = ',';
  options.quote = '"';
  options.escape = 0;
  options.quotes_mean_text = true;
  return open_csv({input.name, [spool] { return spool->open(); }, input.context}, Format::kCsv,
                  options);
}

}  // namespace

std::unique_ptr<TableFile> open_xlsx(const Input& input, const ReadOptions& options) {
  Workbook book(input);
  for (const Workbook::Sheet& sheet : book.sheets()) {
    if (options.sheet && equal_ignoring_case(*options.sheet, sheet.name))
      return open_sheet(input, book, sheet, options);
  }
  const std::vector<FilledSheet> sheets = filled_sheets(input, book);
  Names names;
  for (const FilledSheet& each : sheets) names.push_back(each.sheet->name);
  if (options.sheet && (!options.sheet_may_be_label || sheets.size() > 1))
    refuse("{} has no sheet \"{}\". It has: {}.", input.name, *options.sheet, join(names));
  const auto check_first = [&](std::string_view doubt, const auto& is_rival) {
    const auto rival = std::find_if(sheets.begin() + 1, sheets.end(), is_rival);
    if (rival != sheets.end())
      refuse(
          "{} has the sheets {}, and \"{}\" {} the first. Name the one to load with "
          "--source-table or the option sheet_name.",
          input.name, join(names), rival->sheet->name, doubt);
  };
  if (sheets.empty()) return open_sheet(input, book, book.sheets()[0], options);
  // The first sheet may be a cover, or hold only some of the rows.
  check_first("is larger than", [&](const FilledSheet& other) {
    return book.size_of(other.sheet->part) > book.size_of(sheets[0].sheet->part);
  });
  auto file = open_sheet(input, book, *sheets[0].sheet, options);
  check_first("has the same columns as",
              [&file](const FilledSheet& other) { return other.has_header(file->columns()); });
  if (sheets.size() > 1)
    input.context.warn(
        fmt::format("{} has the sheets {}, and the first is read. --source-table chooses another.",
                    input.name, join(names)));
  return file;
}

}  // namespace floodmark::files
