// Lists what a source holds, and how each of its tables could be loaded. It changes nothing.
#pragma once

#include "floodmark/context.h"
#include "floodmark/error.h"
#include "floodmark/ingest.h"

namespace floodmark {

struct DiscoverRequest {
  std::string source_uri;
  std::string source_table;        // A pattern. Empty: all the tables of the URI's database.
  std::string dest_table = "*.*";  // The tables' destination, used to avoid name collisions.
  // If set, only strategies that this destination supports are suggested. It is not opened.
  std::string dest_uri;
};

struct LikelyCursor {
  std::string column;
  std::optional<bool> indexed;  // Whether an index begins with it. Empty if the source cannot say.
  bool sees_updates = false;    // Guessed from the column's name.
};

struct DiscoveredTable {
  std::string name;  // In the form that source_table takes.
  bool is_view = false;
  std::optional<std::int64_t> rows;  // The source's estimate.
  std::optional<std::int64_t> bytes;
  std::vector<std::string> key;
  std::vector<LikelyCursor> cursors;  // The likeliest cursor is first.
  // This strategy leaves the destination equal to the source, whatever changes in it.
  WriteStrategy strategy = WriteStrategy::kReplace;
  // These two are empty unless a name would be refused by a destination that ignores letter case.
  std::string dest_table;
  std::vector<std::string> select;
  std::string problem;                        // Why the table cannot be read, or empty if it can.
  ChangeMethod method = ChangeMethod::kNone;  // How cdc would find its changes.
  std::vector<std::string> advice;  // Each is something that stands in the way of a cheaper method.
};

std::vector<DiscoveredTable> discover(const DiscoverRequest& request, const Context& context = {});

}  // namespace floodmark
