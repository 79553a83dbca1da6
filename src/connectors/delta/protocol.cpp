#include "connectors/delta/protocol.h"

namespace floodmark::delta {
namespace {

constexpr int kReaderWithFeatures = 3;
constexpr int kWriterWithFeatures = 7;

// Older protocols imply these features, each from the writer version given.
constexpr std::array<std::pair<std::string_view, int>, 7> kImplied = {{{"appendOnly", 2},
                                                                       {"invariants", 2},
                                                                       {"checkConstraints", 3},
                                                                       {"changeDataFeed", 4},
                                                                       {"generatedColumns", 4},
                                                                       {"columnMapping", 5},
                                                                       {"identityColumns", 6}}};

Names features_of(const Json& protocol, Access access) {
  const bool writes = access == Access::kWrite;
  const int version = protocol.at(writes ? "minWriterVersion" : "minReaderVersion");
  const int with_features = writes ? kWriterWithFeatures : kReaderWithFeatures;
  if (version > with_features)
    return {fmt::format("{} version {}", writes ? "writer" : "reader", version)};
  const Json listed = member(protocol, writes ? "writerFeatures" : "readerFeatures");
  if (version == with_features) return listed.is_null() ? Names{} : listed.get<Names>();
  if (!writes) return version == 2 ? Names{"columnMapping"} : Names{};
  Names implied;
  for (const auto& [name, since] : kImplied) {
    if (since <= version) implied.emplace_back(name);
  }
  return implied;
}

bool has_key(const Json& object, std::string_view start) {
  const auto items = object.items();
  return std::any_of(items.begin(), items.end(),
                     [start](const auto& item) { return item.key().starts_with(start); });
}

// A table may allow one of the older features, and not use it.
bool is_lacking(const std::string& feature, const LogState& state) {
  const auto in_a_column = [&state](std::string_view start) {
    return std::ranges::any_of(fields_of(state), [start](const Json& field) {
      return contains(field.dump(), fmt::format("\"{}", start));
    });
  };
  if (feature == "invariants") return in_a_column("delta.invariants");
  if (feature == "generatedColumns") return in_a_column("delta.generationExpression");
  if (feature == "identityColumns") return in_a_column("delta.identity.");
  if (feature == "checkConstraints")
    return has_key(member(state.metadata, "configuration"), "delta.constraints.");
  if (feature == "changeDataFeed")
    return lower(setting(state, "delta.enableChangeDataFeed").dump()) == "\"true\"";
  if (feature == "columnMapping")
    return !setting(state, "delta.columnMapping.mode").is_null() &&
           setting(state, "delta.columnMapping.mode") != "none";
  return feature != "appendOnly" && feature != "timestampNtz" && feature != "vacuumProtocolCheck";
}

const std::vector<std::pair<std::string, Type>>& named_types() {
  static const std::vector<std::pair<std::string, Type>> types = {
      {"boolean", Type::of(kBoolean)},       {"byte", Type::integer(8)},
      {"short", Type::integer(16)},          {"integer", Type::integer(32)},
      {"long", Type::integer(64)},           {"float", Type::floating(32)},
      {"double", Type::floating(64)},        {"string", Type::of(kText)},
      {"binary", Type::of(kBinary)},         {"date", Type::of(kDate)},
      {"timestamp", Type::of(kTimestampTz)}, {"timestamp_ntz", Type::of(kTimestamp)}};
  return types;
}

Type named(Type nested) {
  nested.native = {"delta", to_string(nested)};
  return nested;
}

Type parse_nested(const Json& type) {
  const auto part = [](const Json& owner, const char* name, const char* takes_null) {
    Type child = parse_type(owner.at(name));
    child.required = member(owner, takes_null) == false;
    return child;
  };
  if (type.at("type") == "array") return Type::list(part(type, "elementType", "containsNull"));
  if (type.at("type") == "map")
    return Type::map(parse_type(type.at("keyType")), part(type, "valueType", "valueContainsNull"));
  Schema fields;
  for (const Json& field : type.at("fields"))
    fields.push_back({field.at("name"), part(field, "type", "nullable")});
  return Type::structure(std::move(fields));
}

}  // namespace

Names lacking_features(const LogState& state, Access access) {
  Names features = features_of(state.protocol, access);
  std::erase_if(features,
                [&state](const std::string& feature) { return !is_lacking(feature, state); });
  return features;
}

Json protocol_for(const Json& current, const Schema& columns) {
  Json protocol =
      current.is_null() ? Json{{"minReaderVersion", 1}, {"minWriterVersion", 2}} : current;
  Names readers = features_of(protocol, Access::kRead);
  Names writers = current.is_null() ? Names{} : features_of(protocol, Access::kWrite);
  if (contains(readers, "timestampNtz") || std::ranges::none_of(columns, [](const Column& column) {
        return has_part(column.type, [](const Type& part) { return part.kind == kTimestamp; });
      }))
    return protocol;
  readers.emplace_back("timestampNtz");
  writers.emplace_back("timestampNtz");
  return {{"minReaderVersion", kReaderWithFeatures},
          {"minWriterVersion", kWriterWithFeatures},
          {"readerFeatures", readers},
          {"writerFeatures", writers}};
}

Type parse_type(const Json& type) {
  if (type.is_object()) return named(parse_nested(type));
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

Json type_json(const Type& type, const Json& before) {
  if (!type.is_nested()) return type.native.name;
  const auto child = [&](std::size_t i, const char* name) {
    return type_json(type.children[i].type, member(before, name));
  };
  const bool takes_null = type.children.empty() || !type.children.back().type.required;
  if (type.kind == kList)
    return {
        {"type", "array"}, {"elementType", child(0, "elementType")}, {"containsNull", takes_null}};
  if (type.kind == kMap)
    return {{"type", "map"},
            {"keyType", child(0, "keyType")},
            {"valueType", child(1, "valueType")},
            {"valueContainsNull", takes_null}};
  Json fields = before.contains("fields") ? before.at("fields") : Json::array();
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    if (i == fields.size())
      fields.push_back({{"name", type.children[i].name},
                        {"type", ""},
                        {"nullable", true},
                        {"metadata", Json::object()}});
    fields[i]["type"] = type_json(type.children[i].type, fields[i].at("type"));
  }
  return {{"type", "struct"}, {"fields", fields}};
}

Type stored_type(const Type& type) {
  if (type.native.is_here && !type.is_nested()) return type;
  if (type.is_nested() && has_usable_fields(type)) return named(with_children(type, stored_type));
  if (type.kind == kGeometry) return parse_type("binary");
  if (type.kind == kDecimal && !has_text_layout(type)) return parse_type(to_string(type));
  const auto found = std::ranges::find_if(named_types(), [&type](const auto& entry) {
    return entry.second.kind == type.kind &&
           ((type.kind != kInteger && type.kind != kFloat) || entry.second.size == type.size);
  });
  return parse_type(found != named_types().end() ? found->first : "string");
}

}  // namespace floodmark::delta
