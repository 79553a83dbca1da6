#include "connectors/iceberg/schema.h"

namespace floodmark::iceberg {
namespace {

const std::vector<std::pair<std::string, Type>>& primitive_types() {
  static const std::vector<std::pair<std::string, Type>> types = {
      {"boolean", Type::of(kBoolean)},
      {"int", Type::integer(32)},
      {"long", Type::integer(64)},
      {"float", Type::floating(32)},
      {"double", Type::floating(64)},
      {"string", Type::of(kText)},
      {"binary", Type::of(kBinary)},
      {"uuid", Type::of(kUuid)},
      {"date", Type::of(kDate)},
      {"time", Type::of(kTime)},
      {"timestamp", Type::of(kTimestamp)},
      {"timestamptz", Type::of(kTimestampTz)},
      {"timestamp_ns", {kTimestamp, kNanosecondDigits}},
      {"timestamptz_ns", {kTimestampTz, kNanosecondDigits}},
      {"unknown", Type::of(kText)},
      {"variant", {.kind = kJson, .json = JsonForm::kBinary}}};
  return types;
}

Type primitive_type(const std::string& name) {
  const auto found =
      std::ranges::find(primitive_types(), name, &std::pair<std::string, Type>::first);
  Type type = Type::of(kBinary);
  if (found != primitive_types().end()) {
    type = found->second;
  } else if (name.starts_with("decimal(")) {
    type = Type::parse(name);
  } else if (!name.starts_with("fixed[") && !name.starts_with("geometry") &&
             !name.starts_with("geography")) {
    refuse("the Iceberg type {} is one that floodmark lacks.", excerpt(name, 60));
  }
  type.native = {
      "iceberg",
      type.kind == kDecimal ? fmt::format("decimal({}, {})", type.size, type.scale) : name,
      NativeType::Reach::kPortable};
  return type;
}

Type nested(Type type) {
  type.native = {"iceberg", to_string(type)};
  return type;
}

// Gives a list's element, and a map's key and value, the shape of a struct's fields.
Json parts_of(const Json& type) {
  if (!type.is_object()) return Json::array();
  if (type.at("type") == "struct") return type.at("fields");
  Json parts = Json::array();
  for (const std::string& name :
       type.at("type") == "list" ? Names{"element"} : Names{"key", "value"})
    parts.push_back({{"id", type.at(name + "-id")},
                     {"name", name},
                     {"required", type.value(name + "-required", false)},
                     {"type", type.at(name)}});
  return parts;
}

Type type_in(const Json& type, int depth = 0) {
  if (!type.is_object()) return primitive_type(type);
  if (depth == kMaxTypeDepth)
    refuse("an Iceberg column is nested more than {} deep.", kMaxTypeDepth);
  Type result{.kind = type.at("type") == "struct" ? kStruct
                                                  : (type.at("type") == "list" ? kList : kMap)};
  for (const Json& part : parts_of(type)) {
    result.children.push_back({part.at("name"), type_in(part.at("type"), depth + 1)});
    result.children.back().type.required = part.at("required");
  }
  return nested(std::move(result));
}

std::optional<std::string> default_text(const Json& field) {
  const Json& value = member(field, "initial-default");
  if (value.is_null()) return std::nullopt;
  if (value.is_structured())
    refuse("the Iceberg column \"{}\" has a nested default, which floodmark cannot read.",
           field.at("name").get<std::string>());
  if (!value.is_string()) return value.dump();
  return type_in(field.at("type")).kind == kBinary ? from_hex(value.get<std::string>())
                                                   : value.get<std::string>();
}

// A file without ids is read by the names that `name_mapping` lists. If it is null, the names are
// the schema's, for writing.
files::Fields file_fields_of(const Json& fields, const Json& name_mapping) {
  files::Fields result;
  for (const Json& field : fields) {
    const Json& type = field.at("type");
    const Json& mapped = with_id(name_mapping, "field-id", field.at("id"));
    const Json inner = name_mapping.is_null() || !member(mapped, "fields").is_null()
                           ? member(mapped, "fields")
                           : Json::array();
    result.push_back(
        {.names = name_mapping.is_null()
                      ? Names{field.at("name")}
                      : (mapped.is_null() ? Names{} : mapped.at("names").get<Names>()),
         .id = field.at("id").get<int>(),
         .fixed_bytes = type.is_string() && type.get<std::string>().starts_with("fixed[")
                            ? std::stoi(type.get<std::string>().substr(6))
                            : 0,
         .is_variant = type == "variant",
         .absent = default_text(field),
         .children = file_fields_of(parts_of(type), inner)});
  }
  return result;
}

Json type_json(const Type& type, const Json& before, int& last_id);

// Like Iceberg's own library, it numbers a struct's fields before any part of one.
Json fields_json(const Schema& columns, const Json& before, int& last_id) {
  std::map<std::string, const Json*> known;
  for (const Json& field : before) known[field.at("name")] = &field;
  Json fields = Json::array();
  for (const auto& [name, type] : columns) {
    const bool keeps_id =
        known.contains(name) && is_promotion(type_in(known.at(name)->at("type")), type);
    fields.push_back(
        keeps_id ? *known.at(name)
                 : Json{{"id", ++last_id}, {"name", name}, {"required", false}, {"type", nullptr}});
  }
  for (std::size_t i = 0; i < columns.size(); ++i)
    fields[i]["type"] = type_json(columns[i].type, fields[i].at("type"), last_id);
  return fields;
}

Json type_json(const Type& type, const Json& before, int& last_id) {
  if (!type.is_nested())
    return before.is_string() && same_native(type_in(before), type) ? before
                                                                    : Json(type.native.name);
  const Json parts = fields_json(type.children, parts_of(before), last_id);
  if (type.kind == kStruct) return {{"type", "struct"}, {"fields", parts}};
  Json json = {{"type", type.kind == kList ? "list" : "map"}};
  for (const Json& part : parts) {
    const std::string name = part.at("name");
    json.update({{name + "-id", part.at("id")}, {name, part.at("type")}});
    if (name != "key")
      json[name + "-required"] = part.at("required") == true && type.children.back().type.required;
  }
  return json;
}

// Iceberg's libraries index a schema by dotted names, and cannot open one that has a name twice.
void check_dotted_names(const Json& fields, const std::string& prefix,
                        std::set<std::string>& seen) {
  for (const Json& field : fields) {
    const std::string name = prefix + field.at("name").get<std::string>();
    if (!seen.insert(name).second)
      refuse(
          "an Iceberg table cannot have both a column and a field named \"{}\". Rename the column "
          "with --select.",
          name);
    check_dotted_names(parts_of(field.at("type")), name + ".", seen);
  }
}

// A table that starts over takes any NULL.
void make_optional(Json& json) {
  if (!json.is_structured()) return;
  for (auto&& [key, value] : json.items())
    value.is_boolean() && key.ends_with("required") ? void(value = false) : make_optional(value);
}

}  // namespace

// Spark cannot read a table that has a time of day, so a new one is text.
Type stored_type(const Type& type) {
  if (type.native.is_here && !type.is_nested()) return type;
  if (type.is_nested() && has_usable_fields(type)) return nested(with_children(type, stored_type));
  if (type.kind == kGeometry) return primitive_type("binary");
  if (type.kind == kDecimal && !has_text_layout(type)) return primitive_type(to_string(type));
  const auto found = std::ranges::find_if(primitive_types(), [&type](const auto& each) {
    return each.second.kind == type.kind && type.kind != kTime && type.kind != kJson &&
           (!type.is_number() || each.second.size >= type.size);
  });
  return primitive_type(found != primitive_types().end() ? found->first : "string");
}

bool is_promotion(const Type& from, const Type& to) {
  if (from.kind != to.kind) return false;
  if (!from.is_nested())
    return same_native(from, to) ||
           (from.is_number() && from.scale == to.scale && from.size <= to.size);
  if (from.kind == kMap && to_string(from.children[0].type) != to_string(to.children[0].type))
    return false;
  return std::ranges::all_of(from.children, [&to](const Column& child) {
    const Column* wide = find_column(to.children, child.name);
    return wide != nullptr && is_promotion(child.type, wide->type);
  });
}

files::ColumnMapping mapping_of(const Json& metadata, const Json& fields) {
  const Json names = Json::parse(property(metadata, "schema.name-mapping.default", "null"));
  files::ColumnMapping mapping{.match = names.is_null() ? files::ColumnMapping::Match::kId
                                                        : files::ColumnMapping::Match::kIdOrName};
  for (const Json& field : fields)
    mapping.columns.push_back({field.at("name"), type_in(field.at("type"))});
  mapping.fields = file_fields_of(fields, names);
  for (std::size_t i = 0; i < fields.size(); ++i)
    mapping.fields[i].is_required = fields[i].at("required");
  return mapping;
}

Json evolved_fields(const Json& before, const Schema& columns, bool starts_over, int& last_id) {
  Json fields = fields_json(columns, before, last_id);
  if (starts_over) make_optional(fields);
  std::set<std::string> names;
  check_dotted_names(fields, "", names);
  return fields;
}

}  // namespace floodmark::iceberg
