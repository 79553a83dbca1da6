#include "scratch/duckdb/types.h"

#include "base/failure.h"
#include "data/geometry.h"
#include "data/type_names.h"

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

// A struct whose fields have no names cannot be a column's type.
Type nested_type(const TypeName& name) {
  Schema children;
  for (const std::string& argument : name.arguments) {
    auto [field, type] = name.base == "struct" ? split_field(argument)
                                               : std::pair<std::string, std::string>("", argument);
    if (type.empty()) return Type::of(kOther);
    children.push_back({field, parse_type(type)});
    if (children.back().type.kind == kGeometry)
      children.back().type = {.kind = kOther, .native = children.back().type.native};
  }
  if (name.base == "struct") return Type::structure(children);
  return name.base == "map" ? Type::map(children.at(0).type, children.at(1).type)
                            : Type::list(children.at(0).type);
}

Type logical_type(const std::string& name) {
  const auto found = std::ranges::find(named_types(), name, &std::pair<std::string, Type>::first);
  if (found != named_types().end()) return found->second;
  const TypeName parsed = TypeName::parse(name);
  if (parsed.base == "[]" || parsed.base == "struct" || parsed.base == "map")
    return nested_type(parsed);
  if (parsed.base == "decimal")
    return Type::decimal(type_arguments(name).at(0), type_arguments(name).at(1));
  if (parsed.base == "geometry") {
    const auto srid = parsed.arguments.empty() ? 0 : srid_of(unquoted_label(parsed.arguments[0]));
    return srid ? Type{kGeometry, *srid} : Type::of(kOther);
  }
  Type type = Type::of(parsed.base == "enum" ? kEnum : kOther);
  for (const std::string& label : type.kind == kEnum ? parsed.arguments : Names{})
    type.labels.push_back(unquoted_label(label));
  return type;
}

std::string nested_name(const Type& type, const std::function<std::string(const Type&)>& name_of) {
  Names parts;
  for (const auto& [name, child] : type.children)
    parts.push_back((type.kind == kStruct ? enclose(name, '"') + " " : "") + name_of(child));
  return type.kind == kList
             ? parts[0] + "[]"
             : fmt::format("{}({})", type.kind == kMap ? "MAP" : "STRUCT", join(parts));
}

// Names the DuckDB type that has the same Arrow layout.
std::string type_name(const Type& type) {
  if (type.is_nested()) return nested_name(type, type_name);
  if (type.kind == kJson) return "JSON";
  if (has_text_layout(type)) return "VARCHAR";
  if (type.kind == kDecimal) return fmt::format("DECIMAL({},{})", type.size, type.scale);
  const auto layout = layout_of(type);
  const auto found = std::ranges::find_if(
      named_types(), [&](const auto& entry) { return layout_of(entry.second)->Equals(*layout); });
  return found != named_types().end() ? found->first : "TIMESTAMP WITH TIME ZONE";
}

// A file of DuckDB's default storage version has no place for a geometry's SRID.
std::string stored_name(const Type& type) {
  if (type.native.engine == kEngine && type.native.reach != NativeType::Reach::kLocal)
    return type.native.name;
  if (type.kind == kGeometry) return type.size == 0 ? "GEOMETRY" : "BLOB";
  if (type.kind == kEnum && !type.labels.empty() && !contains(quoted_labels(type), {"\0", 1}))
    return fmt::format("ENUM({})", quoted_labels(type));
  if (!type.is_nested()) return type_name(type);
  if (!has_usable_fields(type)) return "JSON";
  return nested_name(type, [](const Type& child) {
    return child.kind == kGeometry ? "BLOB" : stored_name(child);
  });
}

}  // namespace

Type parse_type(const std::string& name) {
  Type type = logical_type(name);
  // An enum's name is spelled anew from its labels, which a load may add to.
  const bool is_local = (type.kind == kGeometry && type.size != 0) ||
                        has_part(type, [](const Type& part) { return part.kind == kEnum; });
  // DuckDB quotes only some names of fields, and a type must have one spelling.
  std::string spelled = type.is_nested()
                            ? nested_name(type, [](const Type& child) { return child.native.name; })
                            : name;
  if (type.kind == kList)
    spelled = type.children[0].type.native.name + name.substr(name.rfind('['));
  type.native = {std::string(kEngine), spelled,
                 is_local ? NativeType::Reach::kLocal : NativeType::Reach::kPortable};
  type.native.prints_itself = type.kind >= kGeometry;
  return type;
}

Type stored_type(const Type& type) {
  if (type.native.engine == kEngine && type.native.reach != NativeType::Reach::kLocal) return type;
  return parse_type(stored_name(type));
}

Type exported_type(const Type& type) {
  if (type.is_nested()) return with_children(type, exported_type);
  if (type.kind == kGeometry) return Type::of(kBinary);
  return has_text_layout(type) || type.kind == kUuid ? Type::of(kText) : type;
}

std::string exported(const std::string& sql, const WireColumn& column) {
  const std::string& native = column.type.native.name;
  const Type type = column.carried_type();
  if (type.kind == kGeometry) return fmt::format("ST_AsWKB({})", sql);
  const std::string name = type_name(exported_type(type));
  std::string value = name == native ? sql : fmt::format("CAST({} AS {})", sql, name);
  if (!has_part(type, [](const Type& part) { return part.kind == kInterval; })) return value;
  // Arrow counts nanoseconds, and DuckDB's export would overflow without a word.
  const std::string message =
      fmt::format("column \"{}\" holds an interval of over 2.5 million hours", column.name);
  const std::string hours =
      type.is_nested()
          ? fmt::format(
                R"(list_max(regexp_extract_all(CAST({} AS VARCHAR), '(\d{{7,10}}):\d\d:\d\d', 1)::BIGINT[]))",
                sql)
          : fmt::format("abs(hour({}))", sql);
  return fmt::format("CASE WHEN {} > 2562046 THEN error({}) ELSE {} END", hours,
                     enclose(message, '\''), value);
}

}  // namespace floodmark::duckdb
