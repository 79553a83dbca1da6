#include "data/value_order.h"

#include <arrow/util/decimal.h>

#include <cmath>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark {
namespace {

// PostgreSQL's timestamps begin in 4713 BC, and the other engines' reach further.
constexpr std::int64_t kEarliestSecond = -210'863'520'000;
constexpr std::int64_t kLatestSecond = kInfiniteTime / kMicrosPerSecond - 1;

std::string add_decimals(const Decimal& a, const Decimal& b, int sign) {
  const int scale = std::max(a.scale(), b.scale());
  if (std::max(a.whole_digits(), b.whole_digits()) + scale >= arrow::Decimal256::kMaxPrecision) {
    refuse("cannot step from {}: it has too many digits.", a.text());
  }
  const arrow::Decimal256 sum =
      arrow::Decimal256(a.text(scale)) + arrow::Decimal256(b.text(scale)) * arrow::Decimal256(sign);
  return sum.ToString(scale);
}

std::optional<Value> shift_object_id(const Value& value, const Step& step, int sign) {
  constexpr std::size_t kTimeDigits = 8;
  const std::int64_t seconds = std::stoll(value.text().substr(0, kTimeDigits), nullptr, 16) +
                               sign * ((parse_integer(step.amount()) - 1) / kMicrosPerSecond + 1);
  if (!std::in_range<std::uint32_t>(seconds)) return std::nullopt;
  return Value::parse(value.kind(),
                      fmt::format("{:08x}{}", seconds, std::string(16, sign < 0 ? '0' : 'f')));
}

// Returns the greatest or the least UUID of a millisecond.
Value uuid_at(std::int64_t millis, bool greatest) {
  return Value::parse(ValueKind::kUuidV7,
                      fmt::format("{:012x}7{}", millis, std::string(19, greatest ? 'f' : '0')));
}

std::optional<Value> shift_uuid(const Value& value, const Step& step, int sign) {
  constexpr std::int64_t kEnd = std::int64_t{1} << 48;
  const std::int64_t millis =
      std::stoll(replace_all(value.text(), "-", "").substr(0, 12), nullptr, 16) +
      sign * ((parse_integer(step.amount()) - 1) / 1000 + 1);
  return millis >= 0 && millis < kEnd ? std::optional(uuid_at(millis, sign > 0)) : std::nullopt;
}

bool begins_with_time(ValueKind kind) {
  return kind == ValueKind::kObjectId || kind == ValueKind::kUuidV7;
}

std::optional<Value> shift(const Value& value, const Step& step, int sign) {
  if (value.kind() == ValueKind::kUuidV7) return shift_uuid(value, step, sign);
  if (value.kind() == ValueKind::kObjectId) return shift_object_id(value, step, sign);
  if (is_temporal(value.kind())) {
    const Instant moved =
        Instant::parse(value.text()).plus_micros(sign * parse_integer(step.amount()));
    if (moved.seconds < kEarliestSecond || moved.seconds > kLatestSecond) return std::nullopt;
    return Value::parse(value.kind(), moved.text(false));
  }
  if (value.kind() == ValueKind::kFloat) {
    const double from = parse_double(value.text());
    double moved = from + sign * parse_double(step.amount());
    if (moved == from) moved = std::nextafter(from, sign * HUGE_VAL);
    if (!std::isfinite(moved)) return std::nullopt;
    return Value::parse(value.kind(), float_text(moved));
  }
  const std::string sum =
      add_decimals(Decimal::parse(value.text()), Decimal::parse(step.amount()), sign);
  if (value.kind() == ValueKind::kInteger && !try_parse_integer(sum)) return std::nullopt;
  return Value::parse(value.kind(), sum);
}

}  // namespace

bool is_numeric(ValueKind kind) {
  return kind == ValueKind::kInteger || kind == ValueKind::kDecimal || kind == ValueKind::kFloat;
}

bool is_temporal(ValueKind kind) {
  return kind == ValueKind::kDate || kind == ValueKind::kTimestamp ||
         kind == ValueKind::kTimestampTz || kind == ValueKind::kFileTime;
}

std::partial_ordering compare(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return std::partial_ordering::unordered;
  if (is_numeric(a.kind())) return Decimal::parse(a.text()) <=> Decimal::parse(b.text());
  if (is_temporal(a.kind())) return Instant::parse(a.text()) <=> Instant::parse(b.text());
  if (begins_with_time(a.kind())) return a.text() <=> b.text();
  return a == b ? std::partial_ordering::equivalent : std::partial_ordering::unordered;
}

void check_step(const Step& step, ValueKind kind, std::string_view what) {
  const Decimal amount = Decimal::parse(step.amount());
  if (!amount.is_positive()) refuse("{} must be above zero.", what);
  const bool is_timed = is_temporal(kind) || begins_with_time(kind);
  if (!is_numeric(kind) && !is_timed) {
    refuse("{} needs a cursor of numbers, dates or times, and this one is {}.", what,
           to_string(kind));
  }
  if (step.is_duration() != is_timed) {
    refuse("{} does not fit a cursor of type {}. Give a {}.", what, to_string(kind),
           is_timed ? "duration, such as 1d" : "number, such as 1000");
  }
  if (kind == ValueKind::kInteger && amount.scale() > 0) {
    refuse("{} must be a whole number for an integer cursor.", what);
  }
  if (kind == ValueKind::kDate &&
      parse_integer(step.amount()) % (kSecondsPerDay * kMicrosPerSecond) != 0) {
    refuse("{} must be whole days for a date cursor, such as 1d.", what);
  }
}

std::optional<Value> plus(const Value& value, const Step& step) { return shift(value, step, 1); }

std::optional<Value> minus(const Value& value, const Step& step) { return shift(value, step, -1); }

Value parse_option(std::string_view option, ValueKind kind, std::string_view text) {
  try {
    return Value::parse(kind, text);
  } catch (const BadValue& cause) {
    refuse("{} needs a value of type {}: {}.", option, to_string(kind), cause.what());
  }
}

bool is_counter(ValueKind kind) { return !is_temporal(kind) && !begins_with_time(kind); }

Value latest_value_at(const Instant& time, ValueKind kind) {
  if (kind == ValueKind::kUuidV7)
    return uuid_at(time.seconds * 1000 + time.nanos / 1'000'000, true);
  if (kind == ValueKind::kObjectId)
    return Value::parse(kind, fmt::format("{:08x}{}", time.seconds, std::string(16, 'f')));
  return Value::parse(kind, kind == ValueKind::kDate
                                ? date_text(static_cast<std::int32_t>(time.day()))
                                : time.text(false));
}

}  // namespace floodmark
