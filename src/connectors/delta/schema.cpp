#include "connectors/delta/schema.h"

#include "base/digest.h"
#include "connectors/delta/protocol.h"
#include "data/cell_text.h"
#include "data/number_text.h"

namespace floodmark::delta {
namespace {

constexpr const char* kPhysicalName = "delta.columnMapping.physicalName";
constexpr const char* kColumnId = "delta.columnMapping.id";
constexpr const char* kLastColumnId = "delta.columnMapping.maxColumnId";

const std::vector<std::pair<std::string, Type>>& named_types() {
  static const std::vector<std::pair<std::string, Type>> types = {
      {"boolean", Type::of(kBoolean)},
      {"byte", Type::integer(8)},
      {"short", Type::integer(16)},
      {"integer", Type::integer(32)},
      {"long", Type::integer(64)},
      {"float", Type::floating(32)},
      {"double", Type::floating(64)},
      {"string", Type::of(kText)},
      {"binary", Type::of(kBinary)},
      {"date", Type::of(kDate)},
      {"timestamp", Type::of(kTimestampTz)},
      {"timestamp_ntz", Type::of(kTimestamp)},
      {"variant", {.kind = kJson, .json = JsonForm::kBinary}}};
  return types;
}

Type named(Type nested) {
  nested.native = {"delta", to_string(nested)};
  return nested;
}

Type parse_at(const Json& type, int depth);

Type parse_nested(const Json& type, int depth) {
  if (depth > kMaxTypeDepth) refuse("a Delta column is nested more than {} deep.", kMaxTypeDepth);
  const auto part = [depth](const Json& owner, const char* name, const char* takes_null) {
    Type child = parse_at(owner.at(name), depth);
    child.required = member(owner, takes_null) == false;
    return child;
  };
  if (type.at("type") == "udt") return parse_at(type.at("sqlType"), depth);
  if (type.at("type") == "array") return Type::list(part(type, "elementType", "containsNull"));
  if (type.at("type") == "map")
    return Type::map(parse_at(type.at("keyType"), depth),
                     part(type, "valueType", "valueContainsNull"));
  Schema fields;
  for (const Json& field : type.at("fields"))
    fields.push_back({field.at("name"), part(field, "type", "nullable")});
  return Type::structure(std::move(fields));
}

Type parse_at(const Json& type, int depth) {
  if (type.is_object()) return named(parse_nested(type, depth + 1));
  const std::string name = type;
  const auto found = std::ranges::find(named_types(), name, &std::pair<std::string, Type>::first);
  if (found == named_types().end() && !name.starts_with("decimal(") && name != "void")
    refuse("the Delta type {} is one that floodmark lacks.", name);
  Type result = found != named_types().end()
                    ? found->second
                    : (name == "void" ? Type::of(kText) : Type::parse(name));
  result.native = {"delta", name, NativeType::Reach::kPortable};
  return result;
}

std::string mapping_mode(const Json& protocol, const Json& metadata) {
  const Json& mode = member(member(metadata, "configuration"), "delta.columnMapping.mode");
  return mode.is_string() && supports(protocol, "columnMapping") ? lower(mode.get<std::string>())
                                                                 : "none";
}

files::Fields fields_in(const Json& fields, bool is_mapped);

files::Field field_for(std::string name, const Json& type, bool is_mapped) {
  const Json& kind = member(type, "type");
  if (kind == "udt") return field_for(std::move(name), type.at("sqlType"), is_mapped);
  files::Field field{.names = {std::move(name)}, .is_variant = type == "variant"};
  if (kind == "array") field.children = {field_for("element", type.at("elementType"), is_mapped)};
  if (kind == "map")
    field.children = {field_for("key", type.at("keyType"), is_mapped),
                      field_for("value", type.at("valueType"), is_mapped)};
  if (kind == "struct") field.children = fields_in(type.at("fields"), is_mapped);
  return field;
}

files::Fields fields_in(const Json& fields, bool is_mapped) {
  files::Fields result;
  for (const Json& field : fields) {
    result.push_back(
        field_for(is_mapped ? field.at("metadata").at(kPhysicalName) : field.at("name"),
                  field.at("type"), is_mapped));
    if (is_mapped) result.back().id = field.at("metadata").at(kColumnId).get<int>();
  }
  return result;
}

// Spells types for the log.
class SchemaWriter {
 public:
  SchemaWriter(const Json& metadata, const Json& protocol, bool starts_over)
      : table_id_(metadata.at("id")),
        starts_over_(starts_over),
        records_widening_(
            lower(member(member(metadata, "configuration"), "delta.enableTypeWidening").dump()) ==
            "\"true\"") {
    if (mapping_mode(protocol, metadata) == "none") return;
    const Json& last = member(metadata.at("configuration"), kLastColumnId);
    last_id_ = last.is_string() ? parse_integer(last.get<std::string>()) : 0;
  }

  const std::optional<std::int64_t>& last_id() const { return last_id_; }

  Json spell(const Type& type, const Json& before) {
    if (!type.is_nested()) return type.native.name;
    if (member(before, "type") == "udt" && to_string(parse_type(before)) == to_string(type))
      return before;
    const auto child = [&](std::size_t i, const char* name) {
      return spell(type.children[i].type, member(before, name));
    };
    const bool takes_null = type.children.empty() || !type.children.back().type.required;
    if (type.kind == kList)
      return {{"type", "array"},
              {"elementType", child(0, "elementType")},
              {"containsNull", takes_null}};
    if (type.kind == kMap)
      return {{"type", "map"},
              {"keyType", child(0, "keyType")},
              {"valueType", child(1, "valueType")},
              {"valueContainsNull", takes_null}};
    std::map<std::string, const Json*> known;
    for (const Json& field : member(before, "fields")) known[field.at("name")] = &field;
    Json fields = Json::array();
    for (const Column& column : type.children)
      fields.push_back(
          spell_field(column, known.contains(column.name) ? *known.at(column.name) : Json()));
    return {{"type", "struct"}, {"fields", fields}};
  }

 private:
  Json spell_field(const Column& column, const Json& before) {
    Json field = before;
    if (before.is_null() || starts_over_) {
      field = {
          {"name", column.name}, {"type", ""}, {"nullable", true}, {"metadata", Json::object()}};
      if (last_id_)
        field["metadata"] = before.is_null()
                                ? new_mapping()
                                : Json{{kColumnId, before.at("metadata").at(kColumnId)},
                                       {kPhysicalName, before.at("metadata").at(kPhysicalName)}};
    }
    const Json& former = member(before, "type");
    field["type"] = spell(column.type, former);
    if (records_widening_ && !starts_over_ && former.is_string() && former != field["type"] &&
        is_widening(parse_type(former), column.type))
      field["metadata"]["delta.typeChanges"].push_back(
          {{"fromType", former}, {"toType", field["type"]}});
    return field;
  }

  // Every process that takes part in a load must choose the same name.
  Json new_mapping() {
    const std::string seed =
        digest_of(fmt::format("{} {}", table_id_, ++last_id_.value()), kDigestDigits);
    return {{kColumnId, last_id_.value()},
            {kPhysicalName, "col-" + canonical_text(Type::of(kUuid), seed)}};
  }

  std::string table_id_;
  bool starts_over_;
  bool records_widening_;
  std::optional<std::int64_t> last_id_;  // Set only under column mapping.
};

}  // namespace

Type parse_type(const Json& type) { return parse_at(type, 0); }

Type stored_type(const Type& type) {
  if (type.native.is_here && !type.is_nested()) return type;
  if (type.is_nested() && has_usable_fields(type)) return named(with_children(type, stored_type));
  if (type.kind == kGeometry) return parse_type("binary");
  if (type.kind == kDecimal && !has_text_layout(type)) return parse_type(to_string(type));
  const auto found = std::ranges::find_if(named_types(), [&type](const auto& entry) {
    return entry.second.kind == type.kind && type.kind != kJson &&
           ((type.kind != kInteger && type.kind != kFloat) || entry.second.size == type.size);
  });
  return parse_type(found != named_types().end() ? found->first : "string");
}

bool is_widening(const Type& from, const Type& to) {
  if (from.kind == kDate) return to.kind == kTimestamp;
  if (from.kind == kInteger && to.kind == kDecimal)
    return to.size - to.scale >= (from.size == 64 ? 20 : 10);
  if (from.kind == kInteger && to.kind == kFloat) return from.size <= 32 && to.size == 64;
  return from.is_number() && from.kind == to.kind && holds(to, from);
}

files::ColumnMapping mapping_of(const Json& protocol, const Json& metadata) {
  const std::string mode = mapping_mode(protocol, metadata);
  if (mode != "none" && mode != "name" && mode != "id")
    refuse("the Delta column mapping mode {} is one that floodmark lacks.", excerpt(mode, 40));
  const Json fields = fields_of(metadata);
  files::ColumnMapping mapping{.match = mode == "id" ? files::ColumnMapping::Match::kId
                                                     : files::ColumnMapping::Match::kName};
  for (const Json& field : fields)
    mapping.columns.push_back({field.at("name"), parse_type(field.at("type"))});
  mapping.fields = fields_in(fields, mode != "none");
  return mapping;
}

void set_columns(Json& metadata, const Json& protocol, const Schema& columns, bool starts_over) {
  const Json before = metadata.contains("schemaString")
                          ? Json{{"type", "struct"}, {"fields", fields_of(metadata)}}
                          : Json();
  SchemaWriter writer(metadata, protocol, starts_over);
  const Json after = writer.spell(Type::structure(columns), before);
  // Another writer's spelling stays, or else every commit would change the metadata.
  if (nlohmann::json(after) == nlohmann::json(before)) return;
  metadata["schemaString"] = after.dump();
  if (writer.last_id())
    metadata["configuration"][kLastColumnId] = std::to_string(*writer.last_id());
}

}  // namespace floodmark::delta
