#include "connectors/iceberg/catalog/metadata.h"

#include "formats/text_input.h"
#include "lake/scan.h"

namespace floodmark::iceberg {
namespace {

void remove_snapshots(Json& metadata, const Json& ids) {
  const std::set<std::int64_t> gone = ids;
  const auto is_gone = [&gone](const Json& each) { return gone.contains(each.at("snapshot-id")); };
  for (const char* list : {"snapshots", "statistics", "partition-statistics"}) {
    if (member(metadata, list).is_array())
      std::erase_if(metadata[list].get_ref<Json::array_t&>(), is_gone);
  }
  // A gap in the log would answer a question about a time with the wrong snapshot.
  Json kept = Json::array();
  for (const Json& each : member(metadata, "snapshot-log"))
    is_gone(each) ? kept.clear() : kept.push_back(each);
  metadata["snapshot-log"] = kept;
}

void set_main(Json& metadata, Json update) {
  metadata["current-snapshot-id"] = update.at("snapshot-id");
  metadata["snapshot-log"].push_back({{"timestamp-ms", metadata.at("last-updated-ms")},
                                      {"snapshot-id", update.at("snapshot-id")}});
  update.erase("action");
  update.erase("ref-name");
  metadata["refs"]["main"] = std::move(update);
}

void add_spec(Json& metadata, const Json& spec) {
  metadata["partition-specs"].push_back(spec);
  metadata["last-partition-id"] = std::max(metadata.at("last-partition-id").get<int>(),
                                           next_id(spec.at("fields"), "field-id") - 1);
}

}  // namespace

Json read_metadata(const std::shared_ptr<files::ObjectStore>& store, const std::string& path) {
  files::Input input = lake::input_of_live_file(store, {path});
  if (path.ends_with(".gz.metadata.json")) input.name += ".gz";
  const auto stream = files::decompressed(input);
  std::string text;
  for (std::shared_ptr<arrow::Buffer> piece;
       (piece = input.must(stream->Read(kBatchBytes)))->size() > 0;)
    text += std::string_view(*piece);
  Json metadata = Json::parse(text, nullptr, false);
  if (!member(metadata, "location").is_string())
    fail(ErrorKind::kData, "{} is damaged, or is not an Iceberg table's metadata.",
         store->url(path));
  return metadata;
}

std::string metadata_folder_url(const Json& metadata) {
  const std::string location = metadata.at("location");
  std::string folder = property(metadata, "write.metadata.path");
  const auto place = files::place_of(folder);
  if (!place || place->root != place_at(location).root)
    folder = files::join_path(location, "metadata");
  return folder.substr(0, folder.find_last_not_of('/') + 1);
}

const Json& with_id(const Json& array, std::string_view key, const Json& id) {
  static const Json none;
  for (const Json& each : array) {
    if (member(each, key) == id) return each;
  }
  return none;
}

int next_id(const Json& array, std::string_view key) {
  int next = 0;
  for (const Json& each : array) next = std::max(next, each.at(key).get<int>() + 1);
  return next;
}

const Json& current_schema(const Json& metadata) {
  const Json& found =
      with_id(member(metadata, "schemas"), "schema-id", member(metadata, "current-schema-id"));
  return found.is_null() ? metadata.at("schema") : found;
}

const Json& spec_fields(const Json& metadata, int spec_id) {
  const Json id = spec_id;
  const Json& found = with_id(member(metadata, "partition-specs"), "spec-id", id);
  return found.is_null() ? metadata.at("partition-spec") : found.at("fields");
}

const Json& current_snapshot(const Json& metadata) {
  const Json& main = member(member(member(metadata, "refs"), "main"), "snapshot-id");
  const Json& id = main.is_null() ? member(metadata, "current-snapshot-id") : main;
  const Json& found = with_id(member(metadata, "snapshots"), "snapshot-id", id);
  if (found.is_null() && !id.is_null() && id != -1)
    fail(ErrorKind::kData, "an Iceberg table's metadata lacks its current snapshot, {}.",
         id.dump());
  return found;
}

std::string property(const Json& metadata, std::string_view name, const std::string& otherwise) {
  const Json& value = member(member(metadata, "properties"), name);
  return value.is_string() ? value.get<std::string>() : otherwise;
}

Ancestry::Ancestry(const Json& metadata) {
  for (const Json& snapshot : member(metadata, "snapshots"))
    snapshots_[snapshot.at("snapshot-id")] = &snapshot;
}

const Json* Ancestry::find(const Json& id) const {
  const auto found = id.is_number() ? snapshots_.find(id) : snapshots_.end();
  return found == snapshots_.end() ? nullptr : found->second;
}

std::vector<const Json*> Ancestry::from(const Json& id) const {
  std::vector<const Json*> line;
  // The count ends the walk if damaged metadata has a circle.
  for (const Json* each = find(id); each != nullptr && line.size() < snapshots_.size();
       each = find(member(*each, "parent-snapshot-id")))
    line.push_back(each);
  return line;
}

void apply_updates(Json& metadata, const Json& updates) {
  metadata["last-updated-ms"] =
      std::max<std::int64_t>(lake::now_in_milliseconds(), metadata.at("last-updated-ms"));
  for (const Json& update : updates) {
    const std::string action = update.at("action");
    if (action == "add-schema") {
      metadata["schemas"].push_back(update.at("schema"));
      metadata["last-column-id"] = update.at("last-column-id");
    }
    if (action == "set-current-schema") metadata["current-schema-id"] = update.at("schema-id");
    if (action == "add-spec") add_spec(metadata, update.at("spec"));
    if (action == "set-default-spec") metadata["default-spec-id"] = update.at("spec-id");
    if (action == "add-sort-order") metadata["sort-orders"].push_back(update.at("sort-order"));
    if (action == "set-default-sort-order")
      metadata["default-sort-order-id"] = update.at("sort-order-id");
    if (action == "add-snapshot") {
      metadata["snapshots"].push_back(update.at("snapshot"));
      metadata["last-sequence-number"] = update.at("snapshot").at("sequence-number");
    }
    if (action == "set-snapshot-ref") set_main(metadata, update);
    if (action == "set-properties") metadata["properties"].update(update.at("updates"));
    if (action == "remove-snapshots") remove_snapshots(metadata, update.at("snapshot-ids"));
  }
}

}  // namespace floodmark::iceberg
