#include "floodmark/value.h"

#include <array>

#include "base/failure.h"
#include "base/text.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "floodmark/window.h"

namespace floodmark {
namespace {

constexpr std::array<std::string_view, 12> kKindNames = {
    "integer", "decimal", "float",     "date",      "timestamp", "timestamptz",
    "text",    "offsets", "file_list", "file_time", "object_id", "uuid_v7"};

constexpr std::array<std::pair<std::string_view, std::int64_t>, 7> kMicrosPerUnit = {{
    {"us", 1},
    {"ms", 1000},
    {"s", kMicrosPerSecond},
    {"m", 60 * kMicrosPerSecond},
    {"h", 3600 * kMicrosPerSecond},
    {"d", kSecondsPerDay * kMicrosPerSecond},
    {"w", 7 * kSecondsPerDay * kMicrosPerSecond},
}};

std::string canonical_text(ValueKind kind, std::string_view text) {
  const auto finite = [text] {
    if (non_finite(text)) throw BadValue(text, "is not finite");
    return text;
  };
  switch (kind) {
    case ValueKind::kInteger: return std::to_string(parse_integer(text));
    case ValueKind::kDecimal: return Decimal::parse(text).text();
    case ValueKind::kFloat: return float_text(parse_double(finite()) + 0.0);  // -0 becomes 0.
    case ValueKind::kDate: return date_text(parse_date(finite()));
    case ValueKind::kTimestamp: return Instant::parse(text).text(false);
    case ValueKind::kTimestampTz:
    case ValueKind::kFileTime: return Instant::parse(text).text(true);
    case ValueKind::kObjectId:
      if (text.size() != 24) throw BadValue(text, "is not an ObjectId, of 24 hex digits");
      return to_hex(from_hex(text));
    case ValueKind::kUuidV7:
      if (std::string uuid = floodmark::canonical_text(Type::of(kUuid), text); uuid[14] == '7')
        return uuid;
      throw BadValue(text, "is not a UUID of version 7, the only kind that grows with time");
    default:
      if (!is_utf8(text)) throw BadValue(text, "is not valid UTF-8");
      return std::string(text);
  }
}

}  // namespace

std::string_view to_string(ValueKind kind) { return kKindNames.at(static_cast<std::size_t>(kind)); }

ValueKind parse_value_kind(std::string_view name) {
  return static_cast<ValueKind>(choose("mark type", name, kKindNames));
}

Value::Value(std::int64_t integer) : Value(ValueKind::kInteger, std::to_string(integer)) {}

Value::Value(ValueKind kind, std::string text) : kind_(kind), text_(std::move(text)) {}

Value Value::parse(ValueKind kind, std::string_view text) {
  return {kind, canonical_text(kind, text)};
}

Step::Step(std::int64_t number) : Step(std::to_string(number), false) {}

Step::Step(std::string amount, bool is_duration)
    : amount_(std::move(amount)), is_duration_(is_duration) {}

Step Step::of_duration(std::chrono::microseconds duration) {
  return {std::to_string(duration.count()), true};
}

Step Step::parse(std::string_view text) {
  if (const auto number = Decimal::try_parse(text)) return {number->text(), false};
  for (const auto& [unit, micros] : kMicrosPerUnit) {
    if (!text.ends_with(unit)) continue;
    const auto count = try_parse_integer(trim(text.substr(0, text.size() - unit.size())));
    std::int64_t total = 0;
    if (count && !__builtin_mul_overflow(*count, micros, &total))
      return std::chrono::microseconds(total);
  }
  refuse("'{}' is neither a number nor a duration. Write 1000, 30s, 15m, 2h, 3d or 1w.", text);
}

std::string to_string(const Window& window) {
  const auto& [expression, start, stop] = window;
  return fmt::format("{}{}, {}{}", start.value && start.included ? '[' : '(',
                     start.value ? start.value->text() : "-inf",
                     stop.value ? stop.value->text() : "inf",
                     stop.value && stop.included ? ']' : ')');
}

}  // namespace floodmark
