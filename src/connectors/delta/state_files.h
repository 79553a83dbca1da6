// floodmark's states are in a file of their own, which a txn action names. So they commit with the
// rows, every writer's checkpoint keeps them, and they do not change the table's metadata, which
// would fail other writers' commits. docs/delta.md describes the format.
#pragma once

#include "connectors/delta/log.h"
#include "lake/table_format.h"

namespace floodmark::delta {

// Format 1 kept the states in this table property. Now it only tells that release to keep out.
inline constexpr const char* kStateProperty = "floodmark.state";
std::string state_property_text();

class StateFiles {
 public:
  StateFiles(std::shared_ptr<files::ObjectStore> store, const std::string& table, const Log& log)
      : store_(std::move(store)), folder_(files::join_path(table, "_floodmark_state")), log_(log) {}

  // Fills in the table's name and states, and what it says of them.
  void read(const LogState& state, lake::Snapshot& table) const;
  // Writes the states of `next`, and returns the txn action that names them. `witness` is the path
  // of a data file that this version adds, or "".
  Json write(const lake::Snapshot& next, const std::string& witness) const;
  void discard(const Json& transaction) const;
  // Call this after the commit, so that the next run can tell if it was overwritten.
  void confirm(const Json& transaction) const;
  // Removes the states that neither `oldest` nor a later version can need.
  void remove_before(const LogState& oldest, const LogState& latest) const;

 private:
  struct Found;

  std::string path_of(std::int64_t number) const;
  std::optional<std::int64_t> number_in(const LogState& state) const;
  Found find(const LogState& state) const;
  std::optional<std::int64_t> restored_version(std::int64_t restore) const;
  void check_not_overwritten(const LogState& state, std::int64_t number) const;

  std::shared_ptr<files::ObjectStore> store_;
  std::string folder_;
  const Log& log_;
};

}  // namespace floodmark::delta
