// Parses numbers and dates as people and spreadsheets write them.
#pragma once

#include "data/time_text.h"
#include "formats/format.h"

namespace floodmark::files {

struct LocaleNumber {
  bool negative = false;
  std::string_view whole;  // This includes separators of thousands.
  int whole_digits = 0;
  std::string_view fraction;
  std::string_view exponent;     // This includes the E.
  char group = 0;                // This is the thousands separator's first byte.
  bool has_ledger_sign = false;  // It is written (12.50) or 12.50-.

  // Returns the number in the form that floodmark's own parsers take.
  std::string plain() const;
};

// `point` is the decimal mark. Thousands may be set off by the other mark, a space or an
// apostrophe.
std::optional<LocaleNumber> scan_number(std::string_view text, char point);
// Also accepts negatives as accountants write them: in brackets, or with the minus last.
std::optional<LocaleNumber> scan_amount(std::string_view text, char point);

// Returns the currency sign before or after the digits, or "". The result outlives `text`.
std::string_view currency_in(std::string_view text);
// Removes the sign and the space beside it.
std::string without_currency(std::string_view text, std::string_view sign);

// Whether the text is a common word for a missing value, such as NA, or a spreadsheet's error.
bool is_placeholder(std::string_view text);

struct LocaleTime {
  // The index is a DateOrder. A reading is empty if that order gives no date.
  std::array<std::optional<Instant>, 2> readings;
  bool has_time = false;
  bool has_zone = false;
  bool has_short_year = false;  // It is read as 1969 to 2068.
  bool is_iso = false;

  const std::optional<Instant>& reading(DateOrder order) const {
    return readings.at(static_cast<std::size_t>(order));
  }
};

std::optional<LocaleTime> scan_iso_time(std::string_view text);
// Accepts ISO 8601, 2025/3/1, 1.3.2025, 3/1/25, 1 Mar 2025 and March 1, 2025, with a time such as
// 9:05 PM.
std::optional<LocaleTime> scan_time(std::string_view text);

}  // namespace floodmark::files
