#include "scratch/duckdb/types.h"

#include "base/failure.h"

namespace floodmark::duckdb {
namespace {

constexpr std::string_view kEngine = "duckdb";

// Of several names for one type, the first is the one that floodmark creates.
const std::vector<std::pair<std::string, Type>>& named_types() {
  static const std::vector<std::pair<std::string, Type>> types = {
      {"BOOLEAN", Type::of(kBoolean)},
      {"TINYINT", Type::integer(8)},
      {"SMALLINT", Type::integer(16)},
      {"INTEGER", Type::integer(32)},
      {"BIGINT", Type::integer(64)},
      {"UTINYINT", Type::integer(16)},
      {"USMALLINT", Type::integer(32)},
      {"UINTEGER", Type::integer(64)},
      {"UBIGINT", Type::decimal(20, 0)},
      {"HUGEINT", Type::decimal(39, 0)},
      {"UHUGEINT", Type::decimal(39, 0)},
      {"FLOAT", Type::floating(32)},
      {"DOUBLE", Type::floating(64)},
      {"VARCHAR", Type::of(kText)},
      {"BLOB", Type::of(kBinary)},
      {"DATE", Type::of(kDate)},
      {"TIME", Type::of(kTime)},
      {"TIMESTAMP", Type::of(kTimestamp)},
      {"TIMESTAMP_S", {.kind = kTimestamp, .size = 0}},
      {"TIMESTAMP_MS", {.kind = kTimestamp, .size = 3}},
      {"TIMESTAMP_NS", {.kind = kTimestamp, .size = kNanosecondDigits}},
      {"TIMESTAMP WITH TIME ZONE", Type::of(kTimestampTz)},
      {"INTERVAL", Type::of(kInterval)},
      {"UUID", Type::of(kUuid)},
      {"JSON", Type::of(kJson)},
  };
  return types;
}

Type logical_type(const std::string& name) {
  const auto found = std::ranges::find(named_types(), name, &std::pair<std::string, Type>::first);
  if (found != named_types().end()) return found->second;
  if (name.starts_with("ENUM(") && name.ends_with(')')) return Type::of(kEnum);
  if (!name.starts_with("DECIMAL(") || !name.ends_with(')')) return Type::of(kOther);
  const std::vector<int> numbers = type_arguments(name);
  return Type::decimal(numbers.at(0), numbers.at(1));
}

// Names the DuckDB type that has the same Arrow layout.
std::string type_name(const Type& type) {
  if (type.kind == kJson) return "JSON";
  if (has_text_layout(type)) return "VARCHAR";
  if (type.kind == kDecimal) return fmt::format("DECIMAL({},{})", type.size, type.scale);
  const auto layout = layout_of(type);
  const auto found = std::ranges::find_if(
      named_types(), [&](const auto& entry) { return layout_of(entry.second)->Equals(*layout); });
  return found != named_types().end() ? found->first : "TIMESTAMP WITH TIME ZONE";
}

}  // namespace

Type parse_type(const std::string& name) {
  Type type = logical_type(name);
  // An enum is copied as text, or the first new label would fail the load.
  type.native = {std::string(kEngine), name,
                 type.kind == kEnum ? NativeType::Reach::kLocal : NativeType::Reach::kPortable};
  return type;
}

Type stored_type(const Type& type) {
  if (type.native.engine == kEngine && type.native.reach != NativeType::Reach::kLocal) return type;
  return parse_type(type_name(type));
}

std::string exported(const std::string& sql, const WireColumn& column) {
  const std::string& native = column.type.native.name;
  const Type type = column.carried_type();
  if (type.kind == kInterval) {
    // Arrow counts nanoseconds, and DuckDB's export would overflow without a word.
    const std::string message =
        fmt::format("column \"{}\" holds an interval of over 2.5 million hours", column.name);
    return fmt::format("CASE WHEN abs(hour({0})) > 2562046 THEN error({1}) ELSE {0} END", sql,
                       enclose(message, '\''));
  }
  const std::string name =
      has_text_layout(type) || type.kind == kUuid ? "VARCHAR" : type_name(type);
  return name == native ? sql : fmt::format("CAST({} AS {})", sql, name);
}

}  // namespace floodmark::duckdb
