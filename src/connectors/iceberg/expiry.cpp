#include "connectors/iceberg/expiry.h"

#include "connectors/iceberg/catalog/metadata.h"
#include "connectors/iceberg/states.h"
#include "data/number_text.h"
#include "lake/write/load_notes.h"

namespace floodmark::iceberg {
namespace {

constexpr std::int64_t kDefaultSnapshotAge = 5 * kSecondsPerDay * 1000;

// A setting that is not understood must not cut the retention short.
std::int64_t retention_setting(const Json& metadata, const char* name, std::int64_t otherwise) {
  constexpr std::int64_t kForever = std::int64_t{1} << 50;
  const auto given = try_parse_integer(property(metadata, name, std::to_string(otherwise)));
  return given && *given >= 0 ? std::min(*given, kForever) : kForever;
}

bool collects_garbage(const Json& metadata) {
  return lower(property(metadata, "gc.enabled", "true")) == "true";
}
bool is_metadata_file(const std::string& path) {
  return path.ends_with(".metadata.json") || path.ends_with(".metadata.json.gz");
}

std::set<std::int64_t> snapshots_but(const Json& metadata, const std::set<std::int64_t>& kept) {
  std::set<std::int64_t> others;
  for (const Json& snapshot : member(metadata, "snapshots")) {
    if (!kept.contains(snapshot.at("snapshot-id")))
      others.insert(snapshot.at("snapshot-id").get<std::int64_t>());
  }
  return others;
}

}  // namespace

std::vector<files::FileEntry> Expirer::own_files() const {
  std::vector<files::FileEntry> found;
  for (const char* folder : {"data", "metadata"})
    std::ranges::move(
        files_.store()->list(files::join_path(files_.path_of(files_.location()), folder),
                             files::Depth::kTree),
        std::back_inserter(found));
  std::erase_if(found, [](const files::FileEntry& file) {
    const std::string name = files::file_name(file.path);
    return name.starts_with("_floodmark") || contains(name, "version-hint");
  });
  return found;
}

// That happens when a table is renamed, and another is created under its old name.
bool Expirer::shares_its_folder(const std::vector<files::FileEntry>& listed) const {
  constexpr std::int64_t kStartBytes = 1024;
  std::set<std::string> known = {files::file_name(table_.metadata_url)};
  for (const Json& former : member(metadata_, "metadata-log"))
    known.insert(files::file_name(former.at("metadata-file")));
  const std::string uuid = metadata_.at("table-uuid");
  return std::ranges::any_of(listed, [&](files::FileEntry file) {
    if (!is_metadata_file(file.path) || known.contains(files::file_name(file.path))) return false;
    file.size = std::min(file.size, kStartBytes);
    try {
      return !contains(files_.store()->read(file), uuid) &&
             member(read_metadata(files_.store(), file.path), "table-uuid") !=
                 metadata_.at("table-uuid");
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled || files_.store()->stat(file.path)) throw;
      return false;
    }
  });
}

// A branch keeps its snapshots back to the one that was current when the period began.
std::set<std::int64_t> Expirer::retained(std::int64_t age) const {
  const std::int64_t now = lake::now_in_milliseconds();
  const Ancestry snapshots(metadata_);
  std::set<std::int64_t> kept;
  for (const Json& snapshot : member(metadata_, "snapshots")) {
    if (snapshot.at("timestamp-ms") >= now - age)
      kept.insert(snapshot.at("snapshot-id").get<std::int64_t>());
  }
  // A rollback makes an old snapshot current for a while.
  const Json& log = member(metadata_, "snapshot-log");
  for (std::size_t i = 1; i < log.size(); ++i) {
    if (log[i].at("timestamp-ms") >= now - age)
      kept.insert(log[i - 1].at("snapshot-id").get<std::int64_t>());
  }
  Json refs = member(metadata_, "refs");
  if (!refs.contains("main"))
    refs["main"] = {{"type", "branch"},
                    {"snapshot-id", member(current_snapshot(metadata_), "snapshot-id")}};
  for (const Json& ref : refs) {
    const std::int64_t since = now - ref.value("max-snapshot-age-ms", age);
    std::int64_t least =
        ref.value("min-snapshots-to-keep",
                  retention_setting(metadata_, "history.expire.min-snapshots-to-keep", 1));
    for (const Json* snapshot : snapshots.from(ref.at("snapshot-id"))) {
      kept.insert(snapshot->at("snapshot-id").get<std::int64_t>());
      if (ref.at("type") == "tag" || (--least <= 0 && snapshot->at("timestamp-ms") < since)) break;
    }
  }
  return kept;
}

// Data files come first, and the manifest list last. Manifests already `seen` are left out.
Names Expirer::urls_used_by(const Json& snapshot, std::set<const Manifest*>& seen) {
  Names urls;
  for (const auto& manifest : files_.manifests_of(snapshot)) {
    if (!seen.insert(manifest.get()).second) continue;
    for (const Entry& entry : manifest->entries) {
      if (entry.status != Status::kDeleted) urls.push_back(entry.url);
    }
    urls.push_back(manifest->listed.url);
  }
  if (snapshot.contains("manifest-list")) urls.push_back(snapshot.at("manifest-list"));
  return urls;
}

std::set<std::string> Expirer::names_needed(const Json& metadata,
                                            const std::set<std::int64_t>& gone) {
  std::set<std::string> names;
  std::set<const Manifest*> seen;
  for (const Json& snapshot : member(metadata, "snapshots")) {
    if (gone.contains(snapshot.at("snapshot-id"))) continue;
    for (const std::string& url : urls_used_by(snapshot, seen)) names.insert(files::file_name(url));
  }
  for (const char* list : {"statistics", "partition-statistics"}) {
    for (const Json& file : member(metadata, list)) {
      if (!gone.contains(file.at("snapshot-id")))
        names.insert(files::file_name(file.at("statistics-path")));
    }
  }
  return names;
}

bool Expirer::remove_snapshots(const std::set<std::int64_t>& ids) const {
  return ids.empty() ||
         catalog_.commit(name_, table_,
                         Json::array({{{"action", "remove-snapshots"}, {"snapshot-ids", ids}}}),
                         *files_.store());
}

std::optional<lake::Expiry> Expirer::expire(bool is_dry_run) {
  lake::Expiry expiry{.retained_since = INT64_MIN};
  // A rollback can be told only from the snapshots, until a load has stored the states that it
  // brought back.
  lake::Snapshot found;
  read_states(files_, metadata_, found);
  if (!collects_garbage(metadata_) || found.has_old_state) return expiry;
  const std::int64_t age =
      retention_setting(metadata_, "history.expire.max-snapshot-age-ms", kDefaultSnapshotAge);
  const std::set<std::int64_t> gone = snapshots_but(metadata_, retained(age));
  expiry.versions = std::ssize(gone);
  std::set<const Manifest*> seen;
  for (const Json& snapshot : member(metadata_, "snapshots")) {
    for (const std::string& url :
         gone.contains(snapshot.at("snapshot-id")) ? urls_used_by(snapshot, seen) : Names{})
      expiry.expired.insert(files_.path_of(url));
  }
  if (!is_dry_run && !remove_snapshots(gone)) return std::nullopt;
  // A tag or a branch may have been made meanwhile.
  const auto now = catalog_.load(name_, ErrorKind::kDestination);
  if (!now || now->metadata.at("table-uuid") != metadata_.at("table-uuid")) return std::nullopt;
  expiry.needed = names_needed(now->metadata, is_dry_run ? gone : std::set<std::int64_t>{});
  expiry.needed.insert(files::file_name(now->metadata_url));
  for (const Json& former : member(now->metadata, "metadata-log"))
    expiry.needed.insert(files::file_name(former.at("metadata-file")));
  if (shares_its_folder(own_files())) {
    warn_of_shared_folder();
  } else {
    expiry.retained_since = (lake::now_in_milliseconds() - age) / 1000;
  }
  return expiry;
}

void Expirer::check_erasable() const {
  for (const auto& [name, ref] : member(metadata_, "refs").items()) {
    if (name != "main")
      refuse(
          "the {} {} of table {} would keep values that are now masked or left out. Drop it first.",
          ref.at("type").get<std::string>(), excerpt(name, 60), to_string(name_));
  }
  if (!collects_garbage(metadata_))
    refuse(
        "table {} has gc.enabled=false, so the values that are now masked or left out cannot be "
        "erased. Load another table.",
        to_string(name_));
}

void Expirer::warn_of_shared_folder() const {
  files_.store()->context().warn(fmt::format(
      "{} also holds another table's metadata, so files that no snapshot names are left there.",
      files_.location()));
}

// A file outside the table's folders was only registered, as add_files does, and is its owner's.
void Expirer::remove_own(const Names& paths) const {
  const Names folders = {files_.path_of(files_.location()), files_.data_folder(metadata_),
                         files_.path_of(metadata_folder_url(metadata_))};
  std::set<std::string> others;
  for (const std::string& path : paths) {
    const auto holds_it = [&path](const std::string& folder) {
      return path.starts_with(folder.ends_with('/') ? folder : folder + "/");
    };
    if (lake::is_floodmarks(path) || std::ranges::any_of(folders, holds_it)) {
      files_.store()->remove(path);
    } else {
      others.insert(path);
    }
  }
  if (!others.empty())
    files_.store()->context().warn(fmt::format(
        "table {} no longer names {} and the other files that were added to it from outside its "
        "folders, {} in all. They are not removed, and still have their values.",
        to_string(name_), files_.store()->url(*others.begin()), others.size()));
}

// The files go before the snapshots that name them, so that the next run can finish what a killed
// one began.
bool Expirer::erase_history(std::int64_t state_version) {
  check_erasable();
  const std::vector<files::FileEntry> listed = own_files();
  const bool is_shared = shares_its_folder(listed);
  const std::set<std::int64_t> gone =
      snapshots_but(metadata_, {current_snapshot(metadata_).at("snapshot-id").get<std::int64_t>()});
  std::set<std::string> needed = names_needed(metadata_, gone);
  Names unused;
  std::set<const Manifest*> seen;
  for (const Json& snapshot : metadata_.at("snapshots")) {
    if (!gone.contains(snapshot.at("snapshot-id"))) continue;
    if (snapshot.contains("manifest-list") &&
        !files_.store()->stat(files_.path_of(snapshot.at("manifest-list"))))
      continue;
    for (const std::string& url : urls_used_by(snapshot, seen))
      unused.push_back(files_.path_of(url));
  }
  // Data files go first. Then the lists, so that none that is left names a manifest that is gone.
  const auto rank = [](const std::string& path) {
    return !path.ends_with(".avro") ? 0 : (files::file_name(path).starts_with("snap-") ? 1 : 2);
  };
  std::ranges::stable_sort(unused, {}, rank);
  for (const char* list : {"statistics", "partition-statistics"}) {
    for (const Json& file : member(metadata_, list))
      unused.push_back(files_.path_of(file.at("statistics-path")));
  }
  const std::int64_t abandoned_before = Instant::now().seconds - lake::kLongestWriteSeconds;
  for (const files::FileEntry& file : is_shared ? std::vector<files::FileEntry>{} : listed) {
    const bool has_ended = lake::is_floodmarks(file.path)
                               ? lake::data_file_version(file.path).value_or(0) <= state_version
                               : file.written_at().value_or(INT64_MAX) < abandoned_before;
    if (has_ended && !is_metadata_file(file.path)) unused.push_back(file.path);
  }
  std::erase_if(unused,
                [&needed](const std::string& path) { return lake::is_needed(needed, path); });
  remove_own(unused);
  if (is_shared) warn_of_shared_folder();
  if (!remove_snapshots(gone)) return false;
  // Earlier metadata files have earlier marks, which may be values of a column that is now masked.
  std::set<std::string> earlier;
  for (const Json& former : member(metadata_, "metadata-log"))
    earlier.insert(files::file_name(former.at("metadata-file")));
  const auto number_of = [](const std::string& path) {
    return try_parse_integer(split(files::file_name(path), '-').at(0));
  };
  for (const files::FileEntry& file : listed) {
    const bool is_before =
        !is_shared && number_of(file.path) && number_of(file.path) < number_of(table_.metadata_url);
    if (is_metadata_file(file.path) && (is_before || earlier.contains(files::file_name(file.path))))
      files_.store()->remove(file.path);
  }
  return true;
}

}  // namespace floodmark::iceberg
