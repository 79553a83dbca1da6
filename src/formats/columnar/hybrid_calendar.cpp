#include "formats/columnar/hybrid_calendar.h"

#include <chrono>

#include "base/failure.h"

namespace floodmark::files {
namespace {

std::int64_t floored_quotient(std::int64_t a, std::int64_t b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

// Returns the offset in seconds of a zone such as UTC, +08:00 or GMT-05:00.
std::optional<std::int64_t> fixed_offset(std::string_view zone) {
  if (zone.starts_with("UTC") || zone.starts_with("GMT")) zone.remove_prefix(3);
  const auto midnight = Instant::try_parse(fmt::format("1970-01-01 00:00{}", zone));
  return midnight ? std::optional(-midnight->seconds) : std::nullopt;
}

const std::chrono::time_zone& named_zone(const std::string& name) {
  try {
    return *std::chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    throw BadValue(fmt::format("Spark wrote times before 1900 in the unknown zone {}", name));
  }
}

// Spark's tables are from 2022. Either January or July has no summer time.
std::int64_t standard_offset(const std::chrono::time_zone& zone) {
  const auto offset_in = [&zone](std::chrono::month month) {
    return zone.get_info(std::chrono::sys_days(std::chrono::year(2022) / month / 1)).offset.count();
  };
  return std::min(offset_in(std::chrono::January), offset_in(std::chrono::July));
}

std::int64_t rebased_clock(std::int64_t seconds) {
  const std::int64_t day = Instant{seconds}.day();
  return seconds + (rebased_day(day) - day) * kSecondsPerDay;
}

}  // namespace

std::int64_t rebased_day(std::int64_t day) {
  constexpr std::int64_t kFirstGregorianDay = -141'427;
  constexpr std::int64_t kJulianMarchOfYear0 = -719'470;
  constexpr std::int64_t kDaysInFourYears = 1461;
  if (day >= kFirstGregorianDay) return day;
  // With years that begin in March, the calendars differ by the leap days that one leaves out.
  const std::int64_t year = floored_quotient(4 * (day - kJulianMarchOfYear0) + 3, kDaysInFourYears);
  return day + 2 - floored_quotient(year, 100) + floored_quotient(year, 400);
}

Instant rebased_moment(Instant moment, const std::string& zone) {
  constexpr std::int64_t kYear1900 = -2'208'988'800;
  if (moment.seconds >= kYear1900) return moment;
  if (const auto offset = fixed_offset(zone))
    return {rebased_clock(moment.seconds + *offset) - *offset, moment.nanos};
  const std::chrono::time_zone& rules = named_zone(zone);
  const std::int64_t clock = rebased_clock(moment.seconds + standard_offset(rules));
  // No zone had changed its offset by 1800, and std::chrono does not reach every earlier year.
  constexpr std::int64_t kYear1800 = -5'364'662'400;
  const std::chrono::local_seconds local(std::chrono::seconds(std::max(clock, kYear1800)));
  const std::chrono::local_info info = rules.get_info(local);
  const bool is_repeated = info.result == std::chrono::local_info::ambiguous;
  return {clock - (is_repeated ? info.second : info.first).offset.count(), moment.nanos};
}

}  // namespace floodmark::files
