#include "connectors/iceberg/snapshot_writer.h"

#include <random>
#include "connectors/iceberg/manifest/values.h"
#include "connectors/iceberg/schema.h"
#include "connectors/iceberg/states.h"
#include "data/number_text.h"
#include "lake/write/load_notes.h"

namespace floodmark::iceberg {
namespace {

std::int64_t new_snapshot_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::int64_t>(1, INT64_MAX)(random);
}

// Avro's names have only letters, digits and underscores. Readers go by the field's id.
std::string avro_name(const std::string& name, int id) {
  std::string safe = is_digit(name.at(0)) ? "_" : "";
  for (const char c : name)
    safe += is_word_char(c) && is_ascii(c) ? std::string(1, c)
                                           : fmt::format("_x{:X}", static_cast<unsigned char>(c));
  return safe == name ? safe : fmt::format("{}_{}", safe, id);
}

// The table's properties may ask that a column's values stay out of the manifests.
void add_metrics(NewFile& file, const std::string& statistics, const Json& metadata,
                 const Json& fields, const Schema& columns) {
  const auto json = nlohmann::json::parse(statistics);
  const std::string usual = property(metadata, "write.metadata.metrics.default");
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& [name, type] = columns[i];
    const int id = fields.at(i).at("id");
    const std::string mode =
        lower(property(metadata, "write.metadata.metrics.column." + name, usual));
    if (mode == "none" || !json.at("nullCount").contains(name)) continue;
    file.counts[kValueCounts][id] = file.rows;
    file.counts[kNullCounts][id] = json.at("nullCount").at(name);
    if (json.at("nanCount").contains(name))
      file.counts[kNanCounts][id] = json.at("nanCount").at(name);
    if (mode == "counts" || !json.at("minValues").contains(name)) continue;
    const std::string least = binary_of_text(type, json.at("minValues").at(name));
    const std::string greatest = binary_of_text(type, json.at("maxValues").at(name));
    if (type.kind == kText && mode.starts_with("truncate(") &&
        std::max(std::ssize(least), std::ssize(greatest)) >
            try_parse_integer(mode.substr(9, mode.size() - 10)).value_or(0))
      continue;
    file.bounds[kLowerBounds][id] = least;
    file.bounds[kUpperBounds][id] = greatest;
  }
}

bool is_live(const Entry& entry) { return entry.status != Status::kDeleted; }

}  // namespace

SnapshotWriter::SnapshotWriter(const TableFiles& files, const Json& metadata, const LiveFiles& live,
                               const lake::Change& change, std::string data_folder)
    : files_(files),
      metadata_(metadata),
      live_(live),
      change_(change),
      data_folder_(std::move(data_folder)),
      prefix_(lake::file_prefix(change, change.next.version - 1)),
      after_(Definition::after(metadata, change)),
      snapshot_id_(new_snapshot_id()) {}

std::string SnapshotWriter::put(const std::string& name, const std::string& bytes) {
  std::string url = files::join_path(metadata_folder_url(metadata_), name);
  files_.store()->put(written_.emplace_back(files_.path_of(url)), bytes);
  return url;
}

void SnapshotWriter::discard() const {
  for (const std::string& path : written_) files_.store()->remove(path);
}

void SnapshotWriter::add_data_files() {
  if (change_.added.empty()) return;
  const std::vector<files::PartitionField> partitions = after_.partitions(change_.next.columns);
  Json fields = Json::array();
  for (const auto& [column, source, transform] : partitions) {
    const int id = after_.spec.at("fields").at(fields.size()).at("field-id");
    fields.push_back({{"name", avro_name(column.name, id)},
                      {"type", Json::array({"null", avro_type_of(column.type, id)})},
                      {"default", nullptr},
                      {"field-id", id}});
  }
  Group& group = groups_[{false, after_.spec.at("spec-id"),
                          Json{{"type", "record"}, {"name", "r102"}, {"fields", fields}}.dump()}];
  group.schema = after_.schema.dump();
  group.spec = after_.spec.at("fields").dump();
  for (const lake::DataFile& added : change_.added) {
    AvroBytes partition;
    for (const auto& [column, source, transform] : partitions) {
      const auto& value = added.partition.at(column.name);
      value ? partition.some().raw(avro_value_of(column.type, *value)) : partition.none();
    }
    NewFile file{.url = files_.url_of(added.entry.path),
                 .partition = partition.bytes,
                 .rows = added.rows.value(),
                 .size = added.entry.size};
    add_metrics(file, added.statistics, metadata_, after_.schema.at("fields"),
                change_.next.columns);
    group.entries.push_back(added_entry(file, snapshot_id_));
  }
}

// An earlier spec may name a column that the schema no longer has, so a manifest keeps its own.
SnapshotWriter::Group& SnapshotWriter::group_of(const ManifestLayout& layout,
                                                const Manifest* from) {
  Group& group = groups_[layout];
  if (!group.schema.empty()) return group;
  const bool has_own = from != nullptr && from->file.header.contains("schema") &&
                       layout.spec_id != after_.spec.at("spec-id");
  group.schema = has_own ? from->file.header.at("schema") : after_.schema.dump();
  group.spec = spec_fields(metadata_, layout.spec_id).dump();
  return group;
}

// A data file has one delete file of floodmark's, which replaces those that it had.
void SnapshotWriter::add_delete_file(const lake::RowDeletes& deletes) {
  const Entry& data = live_.entry_of(deletes.file);
  for (const Entry* former : live_.own_deletes(data)) removed_.insert(former);
  const Schema columns = {{"file_path", Type::of(kText)}, {"pos", Type::integer(64)}};
  const std::string path = files::join_path(
      data_folder_, fmt::format("{}-deletes-{:05}.parquet", prefix_, written_.size()));
  const auto writer = files::RowWriter::create(
      {*files_.store(),
       written_.emplace_back(path),
       columns,
       {files::Format::kParquet},
       {{.names = {"file_path"}, .id = kDeletedPathId, .is_required = true},
        {.names = {"pos"}, .id = kDeletedPositionId, .is_required = true}}});
  BatchBuilder rows(typed(columns));
  for (const std::int64_t position : deletes.positions.some(0, deletes.positions.size())) {
    rows.column(0).append_bytes(data.url);
    rows.column(1).append_fixed(position);
    rows.end_row();
    if (rows.full()) writer->write(*rows.finish(), 0);
  }
  if (const Batch rest = rows.finish()) writer->write(*rest, 0);
  NewFile file{.content = Content::kPositionDeletes,
               .url = files_.url_of(path),
               .partition = std::string(data.partition.encoded()),
               .rows = deletes.positions.size(),
               .size = writer->finish(),
               .referenced = data.url};
  file.bounds[kLowerBounds][kDeletedPathId] = file.bounds[kUpperBounds][kDeletedPathId] = data.url;
  ManifestLayout layout = ManifestLayout::of(data);
  layout.has_deletes = true;
  group_of(layout, nullptr).entries.push_back(added_entry(file, snapshot_id_));
}

// Returns the manifests that stay as they are. One is written again if it loses a file, or if it is
// among many small ones.
Manifests SnapshotWriter::carry_over() {
  constexpr std::size_t kFewEntries = kEntriesPerManifest / 8;
  constexpr std::int64_t kManySmall = 24;
  const auto is_small = [](const auto& manifest) { return manifest->entries.size() < kFewEntries; };
  const bool merges = std::ranges::count_if(live_.manifests(), is_small) >= kManySmall;
  Manifests kept;
  for (const auto& manifest : live_.manifests()) {
    if (std::ranges::none_of(manifest->entries, is_live)) continue;
    if (!(merges && is_small(manifest)) &&
        std::ranges::none_of(manifest->entries,
                             [this](const Entry& entry) { return removed_.contains(&entry); })) {
      kept.push_back(manifest);
      continue;
    }
    // The entries of removed files have bounds, and may be of a spec whose columns are gone.
    if (change_.erases_history || (change_.starts_over && !after_.updates.empty())) continue;
    Group& group = group_of(ManifestLayout::of(manifest->entries[0]), manifest.get());
    for (const Entry& entry : manifest->entries) {
      if (is_live(entry))
        group.entries.push_back(carried_entry(entry, removed_.contains(&entry), snapshot_id_));
    }
  }
  return kept;
}

void SnapshotWriter::write_manifests(Manifests& manifests) {
  for (const auto& [layout, group] : groups_) {
    for (auto start = group.entries.begin(); start != group.entries.end();) {
      const auto end =
          start + std::min<std::ptrdiff_t>(kEntriesPerManifest, group.entries.end() - start);
      const std::string bytes = manifest_bytes(layout, group.schema, group.spec, {start, end});
      const std::string url = put(fmt::format("{}-m{}.avro", prefix_, written_.size()), bytes);
      manifests.insert(manifests.begin(),
                       std::make_shared<const Manifest>(
                           ListedManifest{url, std::ssize(bytes), change_.next.version,
                                          snapshot_id_, layout.spec_id},
                           bytes));
      start = end;
    }
  }
}

Json SnapshotWriter::summary_of(const Manifests& manifests) const {
  std::map<std::string, std::int64_t> figures;
  for (const char* name : {"data-files", "delete-files", "records", "position-deletes",
                           "equality-deletes", "files-size"})
    figures[std::string("total-") + name];
  const auto count = [&figures](const Entry& entry, const std::string& data_word,
                                const std::string& word) {
    const bool is_data = entry.content == Content::kData;
    ++figures[is_data ? data_word + "-data-files" : word + "-delete-files"];
    figures[is_data ? data_word + "-records"
                    : word + (entry.content == Content::kPositionDeletes ? "-position-deletes"
                                                                         : "-equality-deletes")] +=
        entry.rows;
    figures[word + "-files-size"] += entry.size;
  };
  for (const auto& manifest : manifests) {
    for (const Entry& entry : manifest->entries) {
      if (is_live(entry)) count(entry, "total", "total");
      if (entry.status == Status::kAdded && entry.snapshot_id == snapshot_id_)
        count(entry, "added", "added");
    }
  }
  for (const Entry* entry : removed_) count(*entry, "deleted", "removed");
  const bool only_adds = change_.removed.empty() && change_.deletes.empty();
  Json summary = {{"operation", change_.is_compaction   ? "replace"
                                : only_adds             ? "append"
                                : change_.added.empty() ? "delete"
                                                        : "overwrite"}};
  for (const auto& [name, figure] : figures) summary[name] = std::to_string(figure);
  if (!change_.is_compaction) summary[kLoadKey] = "true";
  return summary;
}

Json SnapshotWriter::write() {
  for (const lake::DataFile& file : change_.removed) removed_.insert(&live_.entry_of(file));
  if (!removed_.empty() || change_.starts_over)
    removed_.merge(live_.deletes_unused_without(removed_));
  add_data_files();
  for (const lake::RowDeletes& deletes : change_.deletes) add_delete_file(deletes);
  Manifests manifests = carry_over();
  write_manifests(manifests);

  const Json& parent = current_snapshot(metadata_);
  std::map<std::string, std::string> header = {
      {"snapshot-id", std::to_string(snapshot_id_)},
      {"parent-snapshot-id", member(parent, "snapshot-id").dump()},
      {"sequence-number", std::to_string(change_.next.version)}};
  if (!change_.is_compaction) header[kStateKey] = states_text(change_.next, snapshot_id_);
  Json snapshot = {{"sequence-number", change_.next.version},
                   {"snapshot-id", snapshot_id_},
                   {"timestamp-ms", std::max<std::int64_t>(lake::now_in_milliseconds(),
                                                           metadata_.at("last-updated-ms"))},
                   {"summary", summary_of(manifests)},
                   {"manifest-list", put(fmt::format("snap-{}.avro", prefix_),
                                         manifest_list_bytes(manifests, header))},
                   {"schema-id", after_.schema.at("schema-id")}};
  if (!parent.is_null()) snapshot["parent-snapshot-id"] = parent.at("snapshot-id");
  // The branch keeps its own rules of retention.
  Json main = member(member(metadata_, "refs"), "main");
  main.update({{"action", "set-snapshot-ref"},
               {"ref-name", "main"},
               {"type", "branch"},
               {"snapshot-id", snapshot_id_}});
  Json updates = after_.updates;
  updates.push_back({{"action", "add-snapshot"}, {"snapshot", snapshot}});
  updates.push_back(main);
  if (!change_.is_compaction)
    updates.push_back(
        {{"action", "set-properties"}, {"updates", {{kStateKey, header.at(kStateKey)}}}});
  return updates;
}

}  // namespace floodmark::iceberg
