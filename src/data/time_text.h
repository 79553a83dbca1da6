// Dates, times and intervals as exact text. Output is ISO 8601 with a space before the time, and
// " BC" after years before 1. No function here looks at the process's time zone. The parsers throw
// BadValue rather than round.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace floodmark {

inline constexpr std::int64_t kSecondsPerDay = 86'400;
inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;
inline constexpr std::int64_t kNanosPerSecond = 1'000'000'000;

// In batches, these and their negatives stand for infinity and -infinity, as in DuckDB.
inline constexpr std::int32_t kInfiniteDate = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int64_t kInfiniteTime = std::numeric_limits<std::int64_t>::max();

// A finite moment, counted from 1970-01-01.
struct Instant {
  std::int64_t seconds = 0;
  std::int32_t nanos = 0;

  static Instant now();
  static Instant from_ticks(std::int64_t ticks, std::int64_t per_second);
  // Takes a date alone, "T" or a space, optional seconds and fraction, and "Z" or an offset.
  static std::optional<Instant> try_parse(std::string_view text);
  static Instant parse(std::string_view text);

  // Counts days since 1970-01-01.
  std::int64_t day() const;
  bool is_midnight() const { return nanos == 0 && seconds % kSecondsPerDay == 0; }
  // Whether the year is from 1 to 9999.
  bool has_four_digit_year() const {
    return seconds >= -62'135'596'800 && seconds < 253'402'300'800;
  }
  Instant plus_micros(std::int64_t micros) const;
  // Prints 0, 6 or 9 digits of fraction, and "+00:00" if zoned.
  std::string text(bool zoned) const;

  auto operator<=>(const Instant&) const = default;
};

// Arrow's month_day_nano interval.
struct Interval {
  std::int32_t months = 0;
  std::int32_t days = 0;
  std::int64_t nanos = 0;
};

// Whether a zone or an offset follows the time of day, whatever the date's format.
bool names_zone(std::string_view text);

std::string date_text(std::int32_t days);
std::int32_t parse_date(std::string_view text);

std::string timestamp_text(std::int64_t ticks, std::int64_t per_second, bool zoned);
std::int64_t parse_timestamp(std::string_view text, std::int64_t per_second);

std::string time_text(std::int64_t micros);
std::int64_t parse_time(std::string_view text);

// The format is "P14M3DT4.5S". The three parts stay apart, each with its own sign.
std::string interval_text(const Interval& interval);
Interval parse_interval(std::string_view text);
// Returns the time part. Throws BadValue if it is finer than a microsecond.
std::int64_t interval_micros(const Interval& interval);

}  // namespace floodmark
