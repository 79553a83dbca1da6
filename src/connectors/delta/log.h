// Delta Lake's transaction log: numbered commits of JSON actions, and checkpoints that sum them up.
#pragma once

#include "contract/stored_state_json.h"
#include "storage/object_store.h"

namespace floodmark::delta {

using stored_state::Json;

inline constexpr std::string_view kLogFolder = "_delta_log";

// Holds the actions that still count at one version.
struct LogState {
  std::int64_t version = -1;
  Json protocol;
  Json metadata;
  std::map<std::string, Json> files;       // The keys are decoded paths.
  std::map<std::string, Json> tombstones;  // The keys are decoded paths.
  std::map<std::string, Json> transactions;

  // An action is an object such as {"add": ...}.
  void apply(const Json& action);
};

class Log {
 public:
  Log(std::shared_ptr<files::ObjectStore> store, const std::string& table)
      : store_(std::move(store)), folder_(files::join_path(table, kLogFolder)) {}

  // Reads the latest complete checkpoint, and the commits after it.
  LogState read() const;
  // Returns false if the version is taken.
  bool commit(std::int64_t version, const std::vector<Json>& actions) const;
  void write_checkpoint(const LogState& state) const;
  // Leaves nothing of the versions before this one, which must have a checkpoint.
  void erase_before(std::int64_t version) const;

  const std::string& folder() const { return folder_; }

 private:
  std::string path_of(std::int64_t version, std::string_view ending) const;

  std::shared_ptr<files::ObjectStore> store_;
  std::string folder_;
};

// Returns the member, or null if it is missing.
inline Json member(const Json& object, const std::string& name) {
  return object.is_object() ? object.value(name, Json()) : Json();
}
inline Json setting(const LogState& state, const std::string& name) {
  return member(member(state.metadata, "configuration"), name);
}
std::int64_t now_in_milliseconds();

}  // namespace floodmark::delta
