// Delta Lake's transaction log: numbered commits of JSON actions, and checkpoints that sum them up.
#pragma once

#include "contract/json/stored_state.h"
#include "storage/object_store.h"

namespace floodmark::delta {

using stored_state::Json;
using stored_state::member;

inline constexpr std::string_view kLogFolder = "_delta_log";

// Holds the actions that still count at one version.
struct LogState {
  std::int64_t version = -1;
  Json protocol;
  Json metadata;
  std::map<std::string, Json> files;       // The keys come from path_in().
  std::map<std::string, Json> tombstones;  // The keys come from identity_of().
  std::map<std::string, Json> transactions;
  std::map<std::string, Json> domains;

  // An action is an object such as {"add": ...}.
  void apply(Json action);
};

// Returns the decoded path in an add or a remove. An absolute one begins with its scheme and ":/".
std::string path_in(const Json& file);
// Names the file's deletion vector, or returns "".
std::string vector_id_of(const Json& file);
// A data file with another deletion vector counts as another file.
inline std::string identity_of(const Json& file) {
  return path_in(file) + "\n" + vector_id_of(file);
}

class Log {
 public:
  Log(std::shared_ptr<files::ObjectStore> store, const std::string& table)
      : store_(std::move(store)), folder_(files::join_path(table, kLogFolder)) {}

  // Moves `state` on to the latest version. Where it can, it reads only the commits since.
  void update(LogState& state) const;
  // Returns nullopt if the log no longer has that version.
  std::optional<LogState> read_at(std::int64_t version) const;
  // Returns a commit's lines, unless it has been cleaned up.
  std::optional<std::string> text_of(std::int64_t version) const;
  std::vector<Json> actions_in(const std::string& text, std::int64_t version) const;
  // Returns each metaData action that the log still has.
  std::vector<Json> all_metadata() const;
  // Returns false if the version is taken.
  bool commit(std::int64_t version, const std::vector<Json>& actions) const;
  void write_checkpoint(const LogState& state) const;

  // Returns the latest checkpoint from which on every version of this time or later can be read, or
  // -1. The time is in seconds since 1970.
  std::int64_t checkpoint_before(std::int64_t time) const;
  // Removes the log before a checkpoint. Returns the number of commits.
  std::int64_t remove_before(std::int64_t version, bool is_dry_run) const;
  // Leaves nothing of the versions before this one, which must have a checkpoint of floodmark's.
  void erase_before(std::int64_t version) const;

  const std::string& folder() const { return folder_; }
  std::string url_of(std::int64_t version) const { return store_->url(path_of(version, "json")); }

 private:
  struct Listing;

  std::string path_of(std::int64_t version, std::string_view ending) const;
  Listing list(std::int64_t first, std::int64_t last = INT64_MAX) const;
  std::int64_t hinted_checkpoint() const;
  void read_checkpoint(const Listing& listing, LogState& state) const;
  void read_commits(const Listing& listing, LogState& state) const;

  std::shared_ptr<files::ObjectStore> store_;
  std::string folder_;
};

inline const Json& setting(const LogState& state, std::string_view name) {
  return member(member(state.metadata, "configuration"), name);
}
inline bool is_on(const LogState& state, const std::string& name) {
  return lower(setting(state, name).dump()) == "\"true\"";
}
// Returns a retention period, which a setting such as "interval 2 weeks" gives, in seconds.
std::int64_t retention(const LogState& state, const std::string& name, int default_days);
inline std::int64_t file_retention(const LogState& state) {
  return retention(state, "delta.deletedFileRetentionDuration", 7);
}
bool is_expired(const Json& tombstone, std::int64_t retention_seconds);

}  // namespace floodmark::delta
