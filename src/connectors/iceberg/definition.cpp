#include "connectors/iceberg/definition.h"

#include "connectors/iceberg/schema.h"
#include "connectors/iceberg/transforms.h"

namespace floodmark::iceberg {
namespace {

constexpr int kLastReservedPartitionId = 999;

// JSON objects are equal here whatever the order of their members.
bool is_same(const Json& a, const Json& b) { return nlohmann::json(a) == nlohmann::json(b); }

std::string partition_name(const Transform& transform, const std::string& column) {
  if (transform.name == "identity") return column;
  return column + "_" + (transform.name == "truncate" ? "trunc" : transform.name);
}

// A field that an earlier spec had keeps its id and name.
Json partition_field_for(const Json& metadata, const Json& source, const Transform& transform,
                         const Names& columns, int id, const Json& others) {
  Json field = {{"name", partition_name(transform, source.at("name"))},
                {"transform", transform.text()},
                {"source-id", source.at("id")},
                {"field-id", id}};
  bool is_taken =
      !with_id(others, "name", field.at("name")).is_null() ||
      (transform.name != "identity" && contains(columns, field.at("name").get<std::string>()));
  for (const Json& spec : member(metadata, "partition-specs")) {
    for (const Json& earlier : spec.at("fields")) {
      if (earlier.at("source-id") == field.at("source-id") &&
          earlier.at("transform") == field.at("transform"))
        return earlier;
      is_taken = is_taken || earlier.at("name") == field.at("name");
    }
  }
  if (is_taken) field["name"] = fmt::format("{}_{}", field.at("name").get<std::string>(), id);
  return field;
}

Json partition_fields_for(const Json& metadata, const Json& schema_fields,
                          const lake::Snapshot& next) {
  int last_id = metadata.is_null() ? kLastReservedPartitionId
                                   : metadata.value("last-partition-id", kLastReservedPartitionId);
  Json fields = Json::array();
  for (const std::string& text : next.partitioned_by) {
    const auto [transform, column] = parse_partition_field(text, next.columns);
    const Json& source = schema_fields.at(column - next.columns.data());
    fields.push_back(partition_field_for(metadata, source, transform, names_of(next.columns),
                                         last_id + 1, fields));
    last_id = std::max<int>(last_id, fields.back().at("field-id"));
    const std::string name = fields.back().at("name");
    if (find_column(next.columns, name) != nullptr && name != column->name)
      refuse(
          "an Iceberg table cannot have a column \"{}\", since its partition field {} has that "
          "name. Rename the column with --select.",
          name, text);
  }
  return fields;
}

}  // namespace

Definition Definition::after(const Json& metadata, const lake::Change& change) {
  Definition next{.schema =
                      metadata.is_null()
                          ? Json{{"type", "struct"}, {"schema-id", 0}, {"fields", Json::array()}}
                          : current_schema(metadata)};
  const Json before = next.schema.at("fields");
  int last_id = metadata.is_null() ? 0 : metadata.at("last-column-id").get<int>();
  const Json fields = evolved_fields(before, change.next.columns, change.starts_over, last_id);
  next.last_column_id = last_id;
  const auto keeps_id = [&fields](const Json& field) {
    return !with_id(fields, "id", field.at("id")).is_null();
  };
  const bool keeps_columns = std::ranges::all_of(before, keeps_id);
  if (!is_same(fields, before)) {
    next.schema["fields"] = fields;
    if (change.starts_over || !keeps_columns) next.schema.erase("identifier-field-ids");
    const Json& schemas = member(metadata, "schemas");
    const auto known = std::ranges::find_if(schemas, [&](const Json& each) {
      return is_same(each.at("fields"), fields) &&
             member(each, "identifier-field-ids").size() ==
                 member(next.schema, "identifier-field-ids").size();
    });
    next.schema["schema-id"] =
        known != schemas.end() ? known->at("schema-id").get<int>() : next_id(schemas, "schema-id");
    if (known == schemas.end())
      next.updates.push_back(
          {{"action", "add-schema"}, {"schema", next.schema}, {"last-column-id", last_id}});
    next.updates.push_back(
        {{"action", "set-current-schema"}, {"schema-id", next.schema.at("schema-id")}});
  }

  next.spec = {{"spec-id", 0}, {"fields", partition_fields_for(metadata, fields, change.next)}};
  if (metadata.is_null()) return next;
  const Json& specs = metadata.at("partition-specs");
  const auto has_same_fields = [&next](const Json& spec) {
    return std::ranges::equal(
        spec.at("fields"), next.spec.at("fields"), [](const Json& a, const Json& b) {
          return a.at("source-id") == b.at("source-id") && a.at("transform") == b.at("transform");
        });
  };
  const Json& current = with_id(specs, "spec-id", metadata.at("default-spec-id"));
  if (has_same_fields(current)) {
    next.spec = current;
  } else {
    const auto known = std::ranges::find_if(specs, has_same_fields);
    known != specs.end() ? next.spec = *known : next.spec["spec-id"] = next_id(specs, "spec-id");
    if (known == specs.end()) next.updates.push_back({{"action", "add-spec"}, {"spec", next.spec}});
    next.updates.push_back({{"action", "set-default-spec"}, {"spec-id", next.spec.at("spec-id")}});
  }
  // The sort order may name a column that is gone.
  if (!keeps_columns && metadata.value("default-sort-order-id", 0) != 0) {
    if (with_id(metadata.at("sort-orders"), "order-id", 0).is_null())
      next.updates.push_back({{"action", "add-sort-order"},
                              {"sort-order", {{"order-id", 0}, {"fields", Json::array()}}}});
    next.updates.push_back({{"action", "set-default-sort-order"}, {"sort-order-id", 0}});
  }
  return next;
}

std::vector<files::PartitionField> Definition::partitions(const Schema& columns) const {
  std::vector<files::PartitionField> partitions;
  for (const Json& field : spec.at("fields")) {
    const auto source = std::ranges::find(schema.at("fields"), field.at("source-id"),
                                          [](const Json& each) { return each.at("id"); });
    const auto position = static_cast<int>(source - schema.at("fields").begin());
    const Transform transform = Transform::parse(field.at("transform"));
    files::PartitionField& partition = partitions.emplace_back(
        Column{field.at("name"), transform.result_type(columns.at(position))}, position);
    if (transform.name != "identity")
      partition.transform = std::bind_front(&Transform::apply, transform, columns[position]);
  }
  return partitions;
}

Names partitioned_by(const Json& metadata) {
  Names fields;
  for (const Json& field : spec_fields(metadata, default_spec_id(metadata))) {
    const Json& source =
        with_id(current_schema(metadata).at("fields"), "id", member(field, "source-id"));
    if (field.at("transform") == "void" && source.is_null()) continue;
    if (source.is_null())
      refuse(
          "the Iceberg table is partitioned by {}, a field within a column, which floodmark cannot "
          "write. Load another table.",
          excerpt(field.at("name").get<std::string>(), 60));
    fields.push_back(Transform::parse(field.at("transform")).text_on(source.at("name")));
  }
  return fields;
}

}  // namespace floodmark::iceberg
