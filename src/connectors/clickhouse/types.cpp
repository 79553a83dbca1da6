#include "connectors/clickhouse/types.h"

#include <map>

#include "base/failure.h"
#include "data/batch.h"

namespace floodmark::clickhouse {
namespace {

constexpr std::string_view kEngine = "clickhouse";
constexpr int kMaxDigits = 76;

// SimpleAggregateFunction(sum, T) holds plain values of T.
std::string stored_values(const std::string& name) {
  if (!name.starts_with("SimpleAggregateFunction(")) return name;
  const std::size_t type = name.find(", ") + 2;
  return name.substr(type, name.size() - type - 1);
}

std::string unwrapped(std::string name) {
  for (const std::string_view wrapper : {"LowCardinality(", "Nullable("}) {
    if (name.starts_with(wrapper))
      name = name.substr(wrapper.size(), name.size() - wrapper.size() - 1);
  }
  return name;
}

Type logical_type(const std::string& name) {
  static const std::map<std::string, Type> types = {{"Bool", Type::of(kBoolean)},
                                                    {"Int8", Type::integer(8)},
                                                    {"Int16", Type::integer(16)},
                                                    {"Int32", Type::integer(32)},
                                                    {"Int64", Type::integer(64)},
                                                    {"UInt8", Type::integer(16)},
                                                    {"UInt16", Type::integer(32)},
                                                    {"UInt32", Type::integer(64)},
                                                    {"UInt64", Type::decimal(20, 0)},
                                                    {"Int128", Type::decimal(39, 0)},
                                                    {"UInt128", Type::decimal(39, 0)},
                                                    {"Int256", Type::decimal(78, 0)},
                                                    {"UInt256", Type::decimal(78, 0)},
                                                    {"Float32", Type::floating(32)},
                                                    {"Float64", Type::floating(64)},
                                                    // A String may hold any bytes.
                                                    {"String", {.kind = kText, .loose = true}},
                                                    {"FixedString", Type::of(kBinary)},
                                                    {"Date", Type::of(kDate)},
                                                    {"Date32", Type::of(kDate)},
                                                    {"DateTime", {.kind = kTimestampTz}},
                                                    {"UUID", Type::of(kUuid)},
                                                    {"Enum8", Type::of(kEnum)},
                                                    {"Enum16", Type::of(kEnum)},
                                                    {"Nothing", Type::of(kUntyped)},
                                                    {"Array", Type::of(kJson)},
                                                    {"Map", Type::of(kJson)},
                                                    {"Tuple", Type::of(kJson)},
                                                    {"JSON", Type::of(kJson)}};
  const std::string base = name.substr(0, name.find('('));
  if (base == "Decimal")
    return Type::decimal(type_arguments(name).at(0), type_arguments(name).at(1));
  if (base == "DateTime64") {
    const int digits = name.at(base.size() + 1) - '0';
    return {.kind = kTimestampTz, .size = digits > kMicrosecondDigits ? kNanosecondDigits : digits};
  }
  const auto found = types.find(base);
  return found == types.end() ? Type::of(kOther) : found->second;
}

}  // namespace

Type parse_type(const std::string& declared) {
  const std::string name = stored_values(declared);
  Type type = logical_type(unwrapped(name));
  const bool is_copied =
      type.kind != kJson && type.kind != kOther && type.kind != kEnum && type.kind != kUntyped;
  type.native = {std::string(kEngine), name,
                 is_copied ? NativeType::Reach::kPortable : NativeType::Reach::kLocal};
  return type;
}

bool is_nullable(const Type& type) {
  const std::string& name = type.native.name;
  return name.starts_with("Nullable(") || name.starts_with("LowCardinality(Nullable(");
}

std::string inner_name(const Type& type) { return unwrapped(type.native.name); }

std::string arrow_name(const Type& type) {
  if (has_text_layout(type)) return "String";
  switch (type.kind) {
    case kBoolean: return "Bool";
    case kInteger: return fmt::format("Int{}", type.size);
    case kFloat: return fmt::format("Float{}", type.size);
    case kDecimal: return fmt::format("Decimal({}, {})", type.size, type.scale);
    case kDate: return "Date32";
    case kTimestamp:
    case kTimestampTz:
      return fmt::format("DateTime64({}, 'UTC')",
                         type.size == kNanosecondDigits ? kNanosecondDigits : kMicrosecondDigits);
    default: return "String";
  }
}

Type stored_type(const Type& type, bool is_key) {
  if (type.native.engine == kEngine && type.native.reach != NativeType::Reach::kLocal)
    return is_key ? parse_type(inner_name(type)) : type;
  std::string name = type.kind == kUuid ? "UUID" : arrow_name(type);
  if (type.kind == kDecimal && type.size != 0 && type.size <= kMaxDigits)
    name = fmt::format("Decimal({}, {})", type.size, type.scale);
  return parse_type(is_key ? name : "Nullable(" + name + ")");
}

std::string exported(const std::string& sql, const Type& type) {
  if (type.kind == kJson) return fmt::format("toJSONString({})", sql);
  if (type.kind == kBinary) return sql;
  const std::string name = arrow_name(type);
  return name == "String" ? fmt::format("CAST(toString({}), 'Nullable(String)')", sql)
                          : fmt::format("CAST({} AS Nullable({}))", sql, name);
}

}  // namespace floodmark::clickhouse
