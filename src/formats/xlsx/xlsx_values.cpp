#include "formats/xlsx/xlsx_values.h"

#include <cmath>

#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::files {
namespace {

constexpr int kShownDigits = 15;

// Each style with a clock is followed by its variant with milliseconds. kWholeStyle is followed by
// one style for each number of decimal places.
enum XlsxStyle : std::uint8_t {
  kDateStyle = 2,
  kClockStyle = 3,
  kMomentStyle = 5,
  kWholeStyle = 7
};

std::optional<XlsxNumber> exact_number(std::string text) {
  const auto number = Decimal::try_parse(text);
  if (!number || number->whole_digits() > kShownDigits ||
      number->significant_digits() > kShownDigits ||
      number->scale() > -std::numeric_limits<double>::min_exponent10)
    return std::nullopt;
  const auto places = static_cast<int>(contains(text, ".") ? text.size() - text.find('.') - 1 : 0);
  return XlsxNumber{std::move(text), places <= kShownDigits ? kWholeStyle + places : 0};
}

// `time` counts from a workbook's day 0.
std::optional<XlsxNumber> counted_days(const Instant& time, int style) {
  constexpr int kNanosPerMilli = 1'000'000;
  if (time.nanos % kNanosPerMilli != 0) return std::nullopt;
  const std::int64_t millis = time.seconds * 1000 + time.nanos / kNanosPerMilli;
  return XlsxNumber{float_text(static_cast<double>(millis) / (kSecondsPerDay * 1000)),
                    style + (time.nanos != 0 ? 1 : 0)};
}

// Spreadsheets disagree on the days before March 1900, since Excel takes 1900 for a leap year.
std::optional<XlsxNumber> counted_moment(const Instant& moment, int style) {
  constexpr std::int64_t kDaysTo1970 = 25'569;
  constexpr std::int64_t kFirstOfMarch1900 = 61;
  if (!moment.has_four_digit_year() || moment.day() + kDaysTo1970 < kFirstOfMarch1900)
    return std::nullopt;
  return counted_days({moment.seconds + kDaysTo1970 * kSecondsPerDay, moment.nanos}, style);
}

// Returns the first character if XML cannot hold it, or else -1.
int forbidden_in_xml(std::string_view text) {
  if (text.starts_with("\xEF\xBF\xBE")) return 0xFFFE;
  if (text.starts_with("\xEF\xBF\xBF")) return 0xFFFF;
  const auto c = static_cast<unsigned char>(text[0]);
  return c < ' ' && c != '\t' && c != '\n' && c != '\r' ? c : -1;
}

// Whether a reader would take its start for an escape such as _x0041_, once the rest is escaped.
bool begins_like_escape(std::string_view text) {
  return text.size() > 6 && text.starts_with("_x") &&
         std::ranges::all_of(text.substr(2, 4), [](char c) { return hex_digit(c) >= 0; }) &&
         (text[6] == '_' || forbidden_in_xml(text.substr(6)) >= 0);
}

}  // namespace

Names xlsx_number_formats() {
  Names formats = {"General",
                   "@",
                   "yyyy-mm-dd",
                   "hh:mm:ss",
                   "hh:mm:ss.000",
                   "yyyy-mm-dd hh:mm:ss",
                   "yyyy-mm-dd hh:mm:ss.000",
                   "0"};
  for (int places = 1; places <= kShownDigits; ++places)
    formats.push_back("0." + std::string(places, '0'));
  return formats;
}

bool is_xlsx_number(const Type& type) {
  return type.kind == kInteger || type.kind == kDecimal || type.kind == kFloat ||
         type.kind == kDate || type.kind == kTime || type.kind == kTimestamp;
}

std::optional<XlsxNumber> xlsx_number(const ColumnView& column, const Type& type,
                                      std::int64_t row) {
  switch (type.kind) {
    case kFloat:
      if (!std::isnormal(column.floating(row)) && column.floating(row) != 0) return std::nullopt;
      return XlsxNumber{cell_text(column, type, row)};
    case kDate: return counted_moment({column.integer(row) * kSecondsPerDay}, kDateStyle);
    case kTime:
      if (column.integer(row) >= kSecondsPerDay * kMicrosPerSecond) return std::nullopt;
      return counted_days(Instant::from_ticks(column.integer(row), kMicrosPerSecond), kClockStyle);
    case kTimestamp:
      return counted_moment(Instant::from_ticks(column.integer(row), ticks_per_second(type)),
                            kMomentStyle);
    default: return exact_number(cell_text(column, type, row));
  }
}

std::size_t utf16_length(std::string_view text) {
  return utf8_length(text) +
         std::ranges::count_if(text, [](char c) { return static_cast<unsigned char>(c) >= 0xF0; });
}

void append_xlsx_text(std::string& xml, std::string_view text) {
  while (!text.empty()) {
    const char c = text[0];
    const int escaped = begins_like_escape(text) ? '_' : forbidden_in_xml(text);
    if (escaped >= 0) {
      xml += fmt::format("_x{:04X}_", escaped);
    } else if (c == '&' || c == '<' || c == '>' || c == '\r') {
      xml += fmt::format("&#{};", static_cast<int>(c));
    } else {
      xml += c;
    }
    text.remove_prefix(escaped > 0xFF ? 3 : 1);
  }
}

}  // namespace floodmark::files
