#include "data/type.h"

#include <map>

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark {
namespace {

const std::map<std::string, Type, std::less<>>& named_types() {
  static const std::map<std::string, Type, std::less<>> types = {
      {"bool", Type::of(kBoolean)},
      {"boolean", Type::of(kBoolean)},
      {"tinyint", Type::integer(8)},
      {"smallint", Type::integer(16)},
      {"int", Type::integer(32)},
      {"integer", Type::integer(32)},
      {"bigint", Type::integer(64)},
      {"real", Type::floating(32)},
      {"float", Type::floating(64)},
      {"double", Type::floating(64)},
      {"decimal", Type::of(kDecimal)},
      {"numeric", Type::of(kDecimal)},
      {"text", Type::of(kText)},
      {"string", Type::of(kText)},
      {"varchar", Type::of(kText)},
      {"binary", Type::of(kBinary)},
      {"blob", Type::of(kBinary)},
      {"date", Type::of(kDate)},
      {"time", Type::of(kTime)},
      {"timestamp", Type::of(kTimestamp)},
      {"datetime", Type::of(kTimestamp)},
      {"timestamptz", Type::of(kTimestampTz)},
      {"interval", Type::of(kInterval)},
      {"uuid", Type::of(kUuid)},
      {"json", Type::of(kJson)},
      {"timestamp_ns", {.kind = kTimestamp, .size = kNanosecondDigits}},
  };
  return types;
}

std::string integer_name(int bits) {
  if (bits <= 16) return bits == 8 ? "tinyint" : "smallint";
  return bits == 32 ? "integer" : "bigint";
}

// Returns the decimal that holds every value of an integer or decimal type.
Type as_decimal(const Type& type) {
  if (type.kind == kDecimal) return type;
  return Type::decimal(static_cast<int>(std::to_string(1ULL << (type.size - 1)).size()), 0);
}

bool is_exact_number(const Type& type) { return type.kind == kInteger || type.kind == kDecimal; }

bool decimal_holds(const Type& holder, const Type& type) {
  return holder.size == 0 || (type.size != 0 && holder.scale >= type.scale &&
                              holder.size - holder.scale >= type.size - type.scale);
}

bool text_holds(const Type& holder, const Type& type) {
  if (holder.padded) return type.padded && type.size == holder.size;
  if (holder.size == 0) return type.kind != kBinary;
  if (type.kind == kUuid) return holder.size >= 36;
  return type.kind == kText && type.size != 0 && type.size <= holder.size;
}

// A cast checks each value, so a file whose values fit does not make a column widen.
bool holds_inferred(const Type& holder, const Type& type) {
  if (type.kind == kText)
    return holder.kind == kUuid || holder.kind == kJson || holder.kind == kOther ||
           holder.kind == kInterval || holder.kind == kBinary;
  if (!type.is_number()) return false;
  if (holder.kind == kFloat) return true;
  if (holder.kind == kInteger)
    return type.kind == kInteger && type.digits_seen < as_decimal(holder).size;
  return holder.kind == kDecimal &&
         (holder.size == 0 ||
          (type.kind != kFloat && type.size != 0 && holder.scale >= type.scale &&
           holder.size - holder.scale >= type.digits_seen));
}

// widen() tries this in both argument orders.
std::optional<Type> widen_ordered(const Type& a, const Type& b) {
  if (a.kind == b.kind && a.kind != kDecimal && a.kind != kOther && a.kind != kText) {
    return Type{.kind = a.kind,
                .size = a.kind == kInterval ? kMicrosecondDigits : std::max(a.size, b.size)};
  }
  if (a.kind == kText && (b.kind == kText || b.kind == kEnum)) {
    const bool limited = a.size != 0 && b.size != 0;
    return Type{.kind = kText, .size = limited ? std::max(a.size, b.size) : 0};
  }
  if (is_exact_number(a) && is_exact_number(b)) {
    const Type x = as_decimal(a);
    const Type y = as_decimal(b);
    if (x.size == 0 || y.size == 0) return Type::of(kDecimal);
    const int scale = std::max(x.scale, y.scale);
    return Type::decimal(std::max(x.size - x.scale, y.size - y.scale) + scale, scale);
  }
  if (a.kind == kFloat && b.kind == kInteger && b.size <= 32) return Type::floating(64);
  if (a.kind == kTimestamp && b.kind == kDate) return Type{.kind = kTimestamp, .size = a.size};
  return std::nullopt;
}

}  // namespace

Type Type::of(TypeKind kind) {
  const bool timed =
      kind == kTime || kind == kTimestamp || kind == kTimestampTz || kind == kInterval;
  return {.kind = kind, .size = timed ? kMicrosecondDigits : 0};
}

std::vector<int> type_arguments(std::string_view name) {
  std::vector<int> numbers;
  const auto open = name.find('(');
  const auto close = name.find(')');
  if (close == std::string_view::npos || close < open) return numbers;
  for (const std::string& part : split(name.substr(open + 1, close - open - 1), ',')) {
    const auto number = try_parse_integer(trim(part));
    if (!number || *number < 0 || !std::in_range<int>(*number)) return {};
    numbers.push_back(static_cast<int>(*number));
  }
  return numbers;
}

Type Type::parse(std::string_view name) {
  const std::string base = lower(trim(name.substr(0, name.find('('))));
  const auto found = named_types().find(base);
  if (found == named_types().end()) {
    Names known;
    for (const auto& entry : named_types()) known.push_back(entry.first);
    refuse("unknown type '{}'.{} Use one of: {}.", name, suggestion(base, known), join(known));
  }
  if (!contains(name, "(")) return found->second;
  constexpr int kMaxDigits = 1000;
  const std::vector<int> numbers = type_arguments(name);
  if (found->second.kind != kDecimal || numbers.empty() || numbers.size() > 2 || numbers[0] == 0 ||
      numbers[0] > kMaxDigits || numbers.back() > numbers[0]) {
    refuse("malformed type '{}'. Only decimal takes arguments, as in decimal(12,2).", name);
  }
  return decimal(numbers[0], numbers.size() == 2 ? numbers[1] : 0);
}

std::string to_string(const Type& type) {
  switch (type.kind) {
    case kBoolean: return "boolean";
    case kInteger: return integer_name(type.size);
    case kFloat: return type.size == 32 ? "real" : "double";
    case kDecimal:
      return type.size == 0 ? "decimal" : fmt::format("decimal({},{})", type.size, type.scale);
    case kBinary: return "binary";
    case kDate: return "date";
    case kTime: return "time";
    case kTimestamp: return type.size == kNanosecondDigits ? "timestamp_ns" : "timestamp";
    case kTimestampTz: return "timestamptz";
    case kInterval: return "interval";
    case kUuid: return "uuid";
    case kJson: return "json";
    default: return "text";
  }
}

bool same_native(const Type& a, const Type& b) {
  return !a.native.engine.empty() && a.native.engine == b.native.engine &&
         a.native.name == b.native.name;
}

bool holds(const Type& holder, const Type& type) {
  if (same_native(holder, type) || type.kind == kUntyped) return true;
  if (type.inferred && holds_inferred(holder, type)) return true;
  switch (holder.kind) {
    case kUntyped: return true;
    case kOther: return false;
    case kText: return text_holds(holder, type);
    case kEnum: return type.kind == kText || type.kind == kEnum;
    case kDecimal: return is_exact_number(type) && decimal_holds(holder, as_decimal(type));
    case kInteger:
      return type.kind == kBoolean || (type.kind == kInteger && type.size <= holder.size);
    case kFloat: return type.kind == kInteger || (type.kind == kFloat && type.size <= holder.size);
    case kInterval: return type.kind == kInterval && holder.size == kMicrosecondDigits;
    case kTimestamp:
      return type.kind == kDate || (type.kind == kTimestamp && type.size <= holder.size);
    default: return type.kind == holder.kind && type.size <= holder.size;
  }
}

std::optional<Type> widen(const Type& a, const Type& b) {
  auto wide = widen_ordered(a, b);
  return wide ? wide : widen_ordered(b, a);
}

std::optional<ValueKind> cursor_kind(const Type& type) {
  switch (type.kind) {
    case kInteger: return ValueKind::kInteger;
    case kDecimal: return ValueKind::kDecimal;
    case kFloat: return ValueKind::kFloat;
    case kDate: return ValueKind::kDate;
    case kTimestamp: return ValueKind::kTimestamp;
    case kTimestampTz: return ValueKind::kTimestampTz;
    case kText:
    case kUntyped: return ValueKind::kText;
    default: return std::nullopt;
  }
}

Type type_of(ValueKind kind) {
  switch (kind) {
    case ValueKind::kInteger: return Type::integer(64);
    case ValueKind::kDecimal: return Type::of(kDecimal);
    case ValueKind::kFloat: return Type::floating(64);
    case ValueKind::kDate: return Type::of(kDate);
    case ValueKind::kTimestamp: return Type::of(kTimestamp);
    case ValueKind::kTimestampTz: return Type::of(kTimestampTz);
    default: return Type::of(kText);
  }
}

Names names_of(const Schema& schema) {
  Names names;
  for (const Column& column : schema) names.push_back(column.name);
  return names;
}

const Column* find_column(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &Column::name);
  return found == schema.end() ? nullptr : &*found;
}

}  // namespace floodmark
