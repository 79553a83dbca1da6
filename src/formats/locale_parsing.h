// Numbers and dates as people and spreadsheets write them.
#pragma once

#include "data/time_text.h"
#include "formats/format.h"

namespace floodmark::files {

struct SpeltNumber {
  bool negative = false;
  std::string_view whole;  // With any separators of thousands.
  int whole_digits = 0;
  std::string_view fraction;
  std::string_view exponent;     // With its E.
  char group = 0;                // The first byte of the separator of thousands.
  bool has_ledger_sign = false;  // (12.50) or 12.50-

  // As floodmark's own parsers take it.
  std::string plain() const;
};

// `point` is the decimal mark. Thousands may be set off by the other mark, a space or an
// apostrophe.
std::optional<SpeltNumber> scan_number(std::string_view text, char point);
// The same, or negative as ledgers write it: in brackets, or with the minus last.
std::optional<SpeltNumber> scan_amount(std::string_view text, char point);

// The sign of a currency before or after the digits, or "". It outlives the text.
std::string_view currency_in(std::string_view text);
// Without that sign, and without the space beside it.
std::string without_currency(std::string_view text, std::string_view sign);

// Whether it is a usual word for a missing value, such as NA, or a spreadsheet's error.
bool is_placeholder(std::string_view text);

struct SpeltTime {
  // By DateOrder. Empty where that order gives no date.
  std::array<std::optional<Instant>, 2> readings;
  bool has_time = false;
  bool has_zone = false;
  bool has_short_year = false;  // Read as 1969 to 2068.
  bool is_iso = false;

  const std::optional<Instant>& reading(DateOrder order) const {
    return readings.at(static_cast<std::size_t>(order));
  }
};

// ISO 8601 alone.
std::optional<SpeltTime> scan_iso_time(std::string_view text);
// Also 2025/3/1, 1.3.2025, 3/1/25, 1 Mar 2025 and March 1, 2025, with a time such as 9:05 PM.
std::optional<SpeltTime> scan_time(std::string_view text);

}  // namespace floodmark::files
