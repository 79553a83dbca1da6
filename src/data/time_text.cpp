#include "data/time_text.h"

#include <fmt/compile.h>
#include <algorithm>
#include <chrono>

#include "base/failure.h"
#include "base/text.h"
#include "data/number_text.h"

namespace floodmark {
namespace {

// std::chrono's years end at 32767 and PostgreSQL's do not, but the calendar repeats.
constexpr std::int64_t kCycleYears = 400;
constexpr std::int64_t kCycleDays = 146'097;

std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

std::optional<std::int64_t> day_number(std::int64_t year, unsigned month, unsigned day) {
  const std::int64_t cycles = floor_divide(year, kCycleYears);
  const std::chrono::year_month_day date{
      std::chrono::year(static_cast<int>(year - cycles * kCycleYears)), std::chrono::month(month),
      std::chrono::day(day)};
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() + cycles * kCycleDays;
}

// Prints the date, then `rest`, then the era.
std::string dated_text(std::int64_t days, std::string_view rest) {
  const std::int64_t cycles = floor_divide(days, kCycleDays);
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days - cycles * kCycleDays))};
  const std::int64_t year = static_cast<int>(date.year()) + cycles * kCycleYears;
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}{}{}"), year > 0 ? year : 1 - year,
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), rest,
                     year > 0 ? "" : " BC");
}

std::string clock_text(std::int64_t seconds, std::int64_t nanos) {
  std::string text = fmt::format(FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600,
                                 seconds / 60 % 60, seconds % 60);
  if (nanos == 0) return text;
  return text + (nanos % 1000 == 0 ? fmt::format(FMT_COMPILE(".{:06}"), nanos / 1000)
                                   : fmt::format(FMT_COMPILE(".{:09}"), nanos));
}

// Reads a text from left to right. After a mismatch, done() stays false.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void expect(std::string_view word) { require(take(word)); }
  void require(bool condition) { ok_ = ok_ && condition; }
  bool at_digit(std::size_t ahead = 0) const {
    return rest_.size() > ahead && is_digit(rest_[ahead]);
  }
  bool done() const { return ok_ && rest_.empty(); }

  std::int64_t number(int min_digits, int max_digits) {
    std::int64_t value = 0;
    int count = 0;
    for (; count < max_digits && at_digit(); ++count) value = value * 10 + next_digit();
    require(count >= min_digits);
    return value;
  }

  std::int32_t fraction_nanos() {
    if (!take(".")) return 0;
    require(at_digit());
    std::int32_t nanos = 0;
    for (int place = 0; place < 9; ++place) nanos = nanos * 10 + (at_digit() ? next_digit() : 0);
    while (take("0")) {
    }
    return nanos;
  }

  // Reads HH:MM[:SS[.fraction]], up to 24:00.
  Instant clock() {
    const std::int64_t hours = number(2, 2);
    expect(":");
    const std::int64_t minutes = number(2, 2);
    const bool has_seconds = take(":");
    const std::int64_t seconds = has_seconds ? number(2, 2) : 0;
    const Instant time{(hours * 60 + minutes) * 60 + seconds, has_seconds ? fraction_nanos() : 0};
    require(minutes < 60 && seconds < 60 && time <= Instant{kSecondsPerDay, 0});
    return time;
  }

  std::int64_t zone_offset_seconds() {
    if (take("Z") || take("z") || take(" UTC")) return 0;
    const bool behind = take("-") || take(" -");
    if (!behind && !take("+") && !take(" +")) return 0;
    std::int64_t offset = number(2, 2) * 3600;
    if (take(":") || at_digit()) offset += number(2, 2) * 60;
    if (take(":")) offset += number(2, 2);
    require(offset < kSecondsPerDay);
    take(" UTC");
    return behind ? -offset : offset;
  }

 private:
  int next_digit() {
    const int digit = rest_.front() - '0';
    rest_.remove_prefix(1);
    return digit;
  }

  std::string_view rest_;
  bool ok_ = true;
};

// Returns 1 for infinity, -1 for -infinity, else 0.
int infinity_sign(std::string_view text) {
  if (!text.empty() && is_digit(text[0])) return 0;
  const auto special = non_finite(text);
  if (!special || *special == "NaN") return 0;
  return special->starts_with('-') ? -1 : 1;
}

}  // namespace

Instant Instant::now() {
  const auto since = std::chrono::system_clock::now().time_since_epoch();
  return from_ticks(std::chrono::duration_cast<std::chrono::microseconds>(since).count(),
                    kMicrosPerSecond);
}

Instant Instant::from_ticks(std::int64_t ticks, std::int64_t per_second) {
  const std::int64_t part = (ticks % per_second + per_second) % per_second;
  return {floor_divide(ticks, per_second),
          static_cast<std::int32_t>(part * (kNanosPerSecond / per_second))};
}

// Flattened, so that the scanner stays in registers.
[[gnu::flatten]] std::optional<Instant> Instant::try_parse(std::string_view text) {
  Scanner scanner(text);
  const std::int64_t year = scanner.number(4, 7);
  scanner.expect("-");
  const auto month = static_cast<unsigned>(scanner.number(2, 2));
  scanner.expect("-");
  const auto day = static_cast<unsigned>(scanner.number(2, 2));
  bool before_christ = scanner.take(" (BC)");
  Instant time;
  if (scanner.take("T") || scanner.take("t") || (scanner.at_digit(1) && scanner.take(" "))) {
    time = scanner.clock();
    time.seconds -= scanner.zone_offset_seconds();
  }
  before_christ = before_christ || scanner.take(" BC");
  const auto days = day_number(before_christ ? 1 - year : year, month, day);
  if (!scanner.done() || !days) return std::nullopt;
  time.seconds += *days * kSecondsPerDay;
  return time;
}

Instant Instant::parse(std::string_view text) {
  const auto instant = try_parse(text);
  if (!instant)
    throw BadValue(text, "is not a date or time like 2025-03-01 or 2025-03-01T10:00:00Z");
  return *instant;
}

std::int64_t Instant::day() const { return floor_divide(seconds, kSecondsPerDay); }

Instant Instant::plus_micros(std::int64_t micros) const {
  const Instant shift = from_ticks(micros, kMicrosPerSecond);
  const std::int64_t total = std::int64_t{nanos} + shift.nanos;
  return {seconds + shift.seconds + total / kNanosPerSecond,
          static_cast<std::int32_t>(total % kNanosPerSecond)};
}

std::string Instant::text(bool zoned) const {
  return dated_text(
      day(), " " + clock_text(seconds - day() * kSecondsPerDay, nanos) + (zoned ? "+00:00" : ""));
}

std::string date_text(std::int32_t days) {
  if (days == kInfiniteDate || days == -kInfiniteDate) return days > 0 ? "infinity" : "-infinity";
  return dated_text(days, "");
}

bool names_zone(std::string_view text) {
  text.remove_prefix(std::min(text.find(':'), text.size()));
  // From the end, where a zone would be.
  return std::any_of(text.rbegin(), text.rend(), [](char c) {
    return c == '+' || c == '-' || c == 'Z' || c == 'z' || c == 'U' || c == 'G';
  });
}

std::int32_t parse_date(std::string_view text) {
  if (const int sign = infinity_sign(text)) return sign * kInfiniteDate;
  const Instant instant = Instant::parse(text);
  if (!instant.is_midnight()) throw BadValue(text, "has a time of day, which a date would lose");
  if (std::abs(instant.day()) >= kInfiniteDate) throw BadValue(text, "is out of a date's range");
  return static_cast<std::int32_t>(instant.day());
}

std::string timestamp_text(std::int64_t ticks, std::int64_t per_second, bool zoned) {
  if (ticks == kInfiniteTime || ticks == -kInfiniteTime)
    return ticks > 0 ? "infinity" : "-infinity";
  return Instant::from_ticks(ticks, per_second).text(zoned);
}

std::int64_t parse_timestamp(std::string_view text, std::int64_t per_second) {
  if (const int sign = infinity_sign(text)) return sign * kInfiniteTime;
  const Instant instant = Instant::parse(text);
  const std::int64_t nanos_per_tick = kNanosPerSecond / per_second;
  if (instant.nanos % nanos_per_tick != 0) throw BadValue(text, "is finer than a microsecond");
  const __int128_t ticks =
      __int128_t{instant.seconds} * per_second + instant.nanos / nanos_per_tick;
  if (ticks >= kInfiniteTime || ticks <= -kInfiniteTime) {
    throw BadValue(text, "is out of a timestamp's range");
  }
  return static_cast<std::int64_t>(ticks);
}

std::string time_text(std::int64_t micros) {
  return clock_text(micros / kMicrosPerSecond, micros % kMicrosPerSecond * 1000);
}

std::int64_t parse_time(std::string_view text) {
  Scanner scanner(text);
  const Instant time = scanner.clock();
  if (!scanner.done()) throw BadValue(text, "is not a time of day like 10:30:00");
  if (time.nanos % 1000 != 0) throw BadValue(text, "is finer than a microsecond");
  return time.seconds * kMicrosPerSecond + time.nanos / 1000;
}

std::string interval_text(const Interval& interval) {
  return fmt::format("P{}M{}DT{}S", interval.months, interval.days,
                     Decimal::parse(fmt::format("{}e-9", interval.nanos)).text());
}

std::int64_t interval_micros(const Interval& interval) {
  if (interval.nanos % 1000 != 0)
    throw BadValue(interval_text(interval), "is finer than a microsecond");
  return interval.nanos / 1000;
}

Interval parse_interval(std::string_view text) {
  Scanner scanner(text);
  const auto part = [&scanner](std::string_view unit) {
    const int sign = scanner.take("-") ? -1 : 1;
    const std::int64_t value = sign * scanner.number(1, 10);
    scanner.expect(unit);
    scanner.require(std::in_range<std::int32_t>(value));
    return static_cast<std::int32_t>(value);
  };
  scanner.expect("P");
  Interval interval{.months = part("M"), .days = part("DT")};
  const int sign = scanner.take("-") ? -1 : 1;
  const __int128_t whole = __int128_t{scanner.number(1, 10)} * kNanosPerSecond;
  const __int128_t nanos = sign * (whole + scanner.fraction_nanos());
  scanner.expect("S");
  interval.nanos = static_cast<std::int64_t>(nanos);
  if (!scanner.done() || interval.nanos != nanos) {
    throw BadValue(text, "is not an interval like P14M3DT4.5S");
  }
  return interval;
}

}  // namespace floodmark
