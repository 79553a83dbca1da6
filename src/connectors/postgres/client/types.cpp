#include "connectors/postgres/client/types.h"

#include <map>

#include "base/failure.h"

namespace floodmark::postgres {
namespace {

using Reach = NativeType::Reach;

constexpr std::string_view kEngine = "postgresql";

Type logical_type(const std::string& name) {
  static const std::map<std::string, Type> types = {
      {"boolean", Type::of(kBoolean)},
      {"smallint", Type::integer(16)},
      {"integer", Type::integer(32)},
      {"bigint", Type::integer(64)},
      {"real", Type::floating(32)},
      {"double precision", Type::floating(64)},
      {"numeric", Type::of(kDecimal)},
      {"money", Type::of(kDecimal)},
      {"text", Type::of(kText)},
      {"character varying", Type::of(kText)},
      {"character", {.kind = kText, .padded = true}},
      {"bytea", Type::of(kBinary)},
      {"date", Type::of(kDate)},
      {"time without time zone", Type::of(kTime)},
      {"timestamp without time zone", Type::of(kTimestamp)},
      {"timestamp with time zone", Type::of(kTimestampTz)},
      {"interval", Type::of(kInterval)},
      {"uuid", Type::of(kUuid)},
      {"json", Type::of(kJson)},
      {"jsonb", Type::of(kJson)},
  };
  // An interval that is limited to some fields holds less than a plain one.
  if (name.starts_with("interval ") && !name.ends_with("[]")) return {.kind = kInterval};
  const auto open = name.find('(');
  const auto found = types.find(
      open == std::string::npos ? name : name.substr(0, open) + name.substr(name.find(')') + 1));
  if (found == types.end()) return Type::of(kOther);
  Type type = found->second;
  if (open == std::string::npos) return type;
  const std::vector<int> numbers = type_arguments(name);
  // A numeric's scale may be negative or above its precision, which no other engine has.
  if (numbers.empty() || numbers.back() > numbers[0]) return Type::of(kOther);
  type.size = numbers[0];
  type.scale = numbers.size() > 1 ? numbers[1] : 0;
  return type;
}

std::string type_name(const Type& type) {
  switch (type.kind) {
    case kInteger: return to_string(Type::integer(std::max(type.size, 16)));
    case kFloat: return type.size == 32 ? "real" : "double precision";
    case kDecimal:
      return type.size == 0 || type.size > 1000
                 ? "numeric"
                 : fmt::format("numeric({},{})", type.size, type.scale);
    case kText: return type.size == 0 ? "text" : fmt::format("character varying({})", type.size);
    case kBinary: return "bytea";
    case kTime: return "time without time zone";
    case kTimestamp: return "timestamp without time zone";
    case kTimestampTz: return "timestamp with time zone";
    default: return to_string(type);
  }
}

}  // namespace

Type parse_type(const std::string& name, Reach reach) {
  Type type = logical_type(name);
  // Only these can hold what their Arrow layouts cannot: a NaN, a year past 294247, an array.
  const bool outgrows_layout =
      type.kind == kDecimal || type.kind == kInterval || type.kind == kOther || type.is_timestamp();
  // What an amount's bytes mean depends on the server's lc_monetary.
  if (name.starts_with("money")) reach = Reach::kLocal;
  type.native = {std::string(kEngine), name,
                 outgrows_layout ? reach : std::min(reach, Reach::kPortable)};
  return type;
}

Type money_type(int scale) {
  constexpr int kDigits = 19;
  Type type = Type::decimal(kDigits, scale);
  type.native = {std::string(kEngine), "money", Reach::kLocal, true};
  return type;
}

bool is_money(const Type& type) {
  return type.native.engine == kEngine && type.native.name == "money";
}

Type stored_type(const Type& type) {
  if (type.native.engine == kEngine && type.native.reach != Reach::kLocal) return type;
  return parse_type(type_name(type), Reach::kVerbatim);
}

}  // namespace floodmark::postgres
