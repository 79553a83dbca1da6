#include "connectors/delta/vacuum.h"

#include "connectors/delta/actions.h"
#include "connectors/delta/protocol.h"
#include "lake/write/load_notes.h"

namespace floodmark::delta {
namespace {

// Returns the paths of an action's data file and of its deletion vector's file.
Names paths_in(const Json& file) {
  Names paths = {path_in(file)};
  if (!vector_id_of(file).empty()) paths.push_back(vector_path_of(file.at("deletionVector")));
  std::erase(paths, "");
  return paths;
}

// Spark puts files in folders with random names, under column mapping or when the table asks.
bool is_random_prefix(const LogState& state, const std::string& folder) {
  const Json& length = setting(state, "delta.randomPrefixLength");
  const Json& mapping = setting(state, "delta.columnMapping.mode");
  return (is_on(state, "delta.randomizeFilePrefixes") ||
          (mapping.is_string() && mapping != "none")) &&
         std::to_string(folder.size()) == (length.is_string() ? length.get<std::string>() : "2") &&
         std::ranges::all_of(folder, [](char c) { return is_word_char(c) && c != '_'; });
}

std::set<std::string> live_names(const LogState& state) {
  std::set<std::string> names;
  for (const auto& [name, add] : state.files) {
    for (const std::string& path : paths_in(add)) names.insert(files::file_name(path));
  }
  return names;
}

}  // namespace

std::string stored_path(const lake::TableFormat& table, const std::string& logged) {
  const auto colon = logged.find(":/");
  if (colon == std::string::npos || colon > logged.find_first_of("/="))
    return files::join_path(table.path(), logged);
  const auto place = files::place_of(logged);
  if (!place || place->root != table.store()->url(""))
    refuse("{} has a file in another store, {}.", table.title(), logged);
  return place->path;
}

// A folder that is not a partition may hold another table, so there only files that the log removed
// count.
std::vector<files::FileEntry> data_files_in(const lake::TableFormat& table, const LogState& state) {
  std::set<std::string> removed;
  for (const auto& [identity, tombstone] : state.tombstones)
    std::ranges::copy(paths_in(tombstone), std::inserter(removed, removed.end()));
  std::vector<files::FileEntry> found = table.store()->list(table.path(), files::Depth::kTree);
  std::set<std::string> inner_tables;
  for (const files::FileEntry& file : found) {
    for (const char* log : {"/_delta_log/", "/_floodmark/"}) {
      if (const auto at = file.path.find(log, table.path().size() + 1); at != std::string::npos)
        inner_tables.insert(file.path.substr(0, at + 1));
    }
  }
  std::erase_if(found, [&](const files::FileEntry& file) {
    const std::string name = file.path.substr(table.path().size() + 1);
    const Names steps = split(name, '/');
    const bool is_among_data =
        std::all_of(steps.begin(), steps.end() - 1,
                    [&state](const std::string& folder) {
                      return contains(folder, "=") || folder == "_change_data" ||
                             is_random_prefix(state, folder);
                    }) &&
        std::ranges::none_of(inner_tables, [&file](const std::string& folder) {
          return file.path.starts_with(folder);
        });
    const bool is_data = contains(steps.back(), ".parquet") ||
                         contains(steps.back(), "deletion_vector_") || lake::is_floodmarks(name);
    return !(is_among_data && is_data) && !removed.contains(name);
  });
  return found;
}

lake::Expiry expire_versions(const lake::TableFormat& table, const Log& log,
                             const StateFiles& states, const LogState& state, bool is_dry_run) {
  const std::int64_t now = Instant::now().seconds;
  const std::int64_t kept_seconds = file_retention(state);
  lake::Expiry expiry{.needed = live_names(state), .retained_since = now - kept_seconds};
  for (const auto& [identity, tombstone] : state.tombstones) {
    for (const std::string& path : paths_in(tombstone)) {
      is_expired(tombstone, kept_seconds)
          ? expiry.expired.insert(files::join_path(table.path(), path))
          : expiry.needed.insert(files::file_name(path));
    }
  }
  if (lower(setting(state, "delta.enableExpiredLogCleanup").dump()) == "\"false\"" ||
      supports(state.protocol, "checkpointProtection"))
    return expiry;
  const std::int64_t first =
      log.checkpoint_before(now - retention(state, "delta.logRetentionDuration", 30));
  // The latest restore must stay in the log until a load has stored the states that it brought
  // back.
  lake::Snapshot found;
  states.read(state, found);
  if (first <= 0 || found.has_old_state) return expiry;
  if (const auto oldest = is_dry_run ? std::nullopt : log.read_at(first))
    states.remove_before(*oldest, state);
  expiry.versions = log.remove_before(first, is_dry_run);
  return expiry;
}

// The commit that removed the old files names their partitions, so the log must begin after it.
// The new commit also changes the metadata, which makes every write that began before it fail. So
// none of the files that were listed before it can join the table later.
void erase_history(const lake::TableFormat& table, const Log& log, const StateFiles& states,
                   LogState state) {
  constexpr int kMostAttempts = 100;
  const std::vector<files::FileEntry> listed = data_files_in(table, state);
  for (int attempt = 1;; ++attempt) {
    Json metadata = state.metadata;
    metadata["configuration"]["floodmark.erased"] = std::to_string(state.version + 1);
    if (log.commit(state.version + 1, {commit_info(log, state, "ERASE HISTORY", Json::object()),
                                       Json::object({{"metaData", metadata}})})) {
      state.metadata = std::move(metadata);
      break;
    }
    if (attempt == kMostAttempts) throw lake::Conflict(table);
    log.update(state);
  }
  ++state.version;
  const std::set<std::string> live = live_names(state);
  for (const files::FileEntry& file : listed) {
    if (!lake::is_needed(live, file.path)) table.store()->remove(file.path);
  }
  // These manifests, for Presto and Athena, name the old partitions.
  for (const files::FileEntry& file : table.store()->list(
           files::join_path(table.path(), "_symlink_format_manifest"), files::Depth::kTree))
    table.store()->remove(file.path);
  state.tombstones.clear();
  log.write_checkpoint(state);
  states.remove_before(state, state);
  log.erase_before(state.version);
}

}  // namespace floodmark::delta
