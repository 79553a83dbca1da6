#include "connectors/sqlite/types.h"

#include <map>

#include "base/failure.h"
#include "data/batch.h"

namespace floodmark::sqlite {
namespace {

constexpr std::string_view kEngine = "sqlite";

std::string base_name(const std::string& declared) {
  return lower(trim(declared.substr(0, declared.find('('))));
}

// These are SQLite's affinity rules, in its order.
Type by_affinity(const std::string& name) {
  if (contains(name, "int")) return Type::integer(64);
  if (contains(name, "char") || contains(name, "clob") || contains(name, "text"))
    return Type::of(kText);
  if (contains(name, "blob")) return Type::of(kBinary);
  if (contains(name, "real") || contains(name, "floa") || contains(name, "doub"))
    return Type::floating(64);
  return Type::of(kUntyped);
}

Type logical_type(const std::string& declared) {
  static const std::map<std::string, Type> types = {
      {"bool", Type::of(kBoolean)},
      {"boolean", Type::of(kBoolean)},
      {"date", Type::of(kDate)},
      {"time", Type::of(kTime)},
      {"datetime", Type::of(kTimestamp)},
      {"timestamp", Type::of(kTimestamp)},
      {"timestamp without time zone", Type::of(kTimestamp)},
      {"timestamp_ns", {.kind = kTimestamp, .size = kNanosecondDigits}},
      {"timestamptz", Type::of(kTimestampTz)},
      {"timestamp with time zone", Type::of(kTimestampTz)},
      {"interval", Type::of(kUntyped)},
      {"duration_text", Type::of(kInterval)},
      {"uuid", Type::of(kUuid)},
      {"json", Type::of(kJson)},
      {"json_text", Type::of(kJson)},
      {"decimal_text", Type::of(kDecimal)},
  };
  const std::string base = base_name(declared);
  const std::vector<int> numbers = type_arguments(declared);
  if ((base == "decimal" || base == "numeric" || base == "decimal_text") && !numbers.empty() &&
      numbers.back() <= numbers[0] && numbers[0] <= 1000) {
    return Type::decimal(numbers[0], numbers.size() > 1 ? numbers[1] : 0);
  }
  const auto found = types.find(base);
  return found != types.end() ? found->second : by_affinity(base);
}

// The names that end in _TEXT keep SQLite from turning "1.10" into the number 1.1.
std::string declaration(const Type& type) {
  switch (type.kind) {
    case kBoolean: return "BOOLEAN";
    case kInteger: return "INTEGER";
    case kFloat: return "REAL";
    case kDecimal:
      return type.size == 0 ? "DECIMAL_TEXT"
                            : fmt::format("DECIMAL_TEXT({},{})", type.size, type.scale);
    case kBinary:
    case kGeometry: return "BLOB";
    case kDate: return "DATE";
    case kTime: return "TIME";
    case kTimestamp: return type.size == kNanosecondDigits ? "TIMESTAMP_NS" : "TIMESTAMP";
    case kTimestampTz: return "TIMESTAMPTZ";
    case kInterval: return "DURATION_TEXT";
    case kUuid: return "UUID";
    case kJson:
    case kList:
    case kStruct:
    case kMap: return "JSON_TEXT";
    default: return "TEXT";
  }
}

}  // namespace

Affinity affinity_of(const Type& type) {
  const TypeKind kind = by_affinity(lower(type.native.name)).kind;
  if (type.native.name.empty() || kind == kBinary) return Affinity::kNone;
  return kind == kText ? Affinity::kText : Affinity::kNumeric;
}

Type parse_type(const std::string& declared) {
  // Outside a STRICT table, only a column with no declared type keeps values as ANY does.
  const std::string name = equal_ignoring_case(declared, "any") ? "" : declared;
  Type type = logical_type(name);
  type.loose = true;
  type.native = {std::string(kEngine), name, NativeType::Reach::kVerbatim};
  type.native.is_text = base_name(name) == "decimal_text";
  return type;
}

bool may_hold_fractions(const Type& declared) {
  const std::string base = base_name(declared.native.name);
  return base == "numeric" || base == "decimal";
}

Type stored_type(const Type& type) {
  return parse_type(type.native.engine == kEngine ? type.native.name : declaration(type));
}

}  // namespace floodmark::sqlite
