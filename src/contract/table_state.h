// What a destination table is like, and what its sources have stored with it.
#pragma once

#include <set>

#include "contract/query.h"
#include "contract/write_rule.h"
#include "floodmark/systems.h"

namespace floodmark {

struct DestinationCapabilities {
  std::map<WriteStrategy, std::string> cannot;  // Maps unsupported strategies to the reason.
  std::string atomicity;                        // In words, for the plan.
  bool partitions = false;
  bool renames_columns = false;      // It carries out LoadSpec::renames.
  bool replace_starts_over = false;  // replace keeps neither the table's columns nor their types.
  bool copies_schema = false;
  bool takes_rejects = false;
};

// Returns what all tables of the system can do. `reason` explains its unsupported strategies.
DestinationCapabilities capabilities_of(const System& system, const std::string& reason = "");
inline std::vector<WriteStrategy> every_strategy() {
  return {kWriteStrategies.begin(), kWriteStrategies.end()};
}

// What one source has stored with the table. The destination interprets none of it.
struct StoredState {
  std::string source;
  std::string checkpoint;  // Empty if there is none, or if the table was recreated.
  Names load_ids;          // The ids of the latest commits, newest last.
  std::string updated_at;
  std::string runs;  // The run log. It stays when the table is recreated.

  bool operator==(const StoredState&) const = default;
};

struct TableState {
  std::string location;           // The database, without credentials.
  TableName name;                 // The destination's spelling.
  std::optional<Schema> columns;  // Empty if the table does not exist.
  Names key;
  bool has_rows = false;
  std::vector<StoredState> states;
  DestinationCapabilities capabilities;
};

// Pages are named texts, for state that is too large to rewrite in every commit. A page never
// changes, and counts only once a committed checkpoint names it.
using StatePages = std::map<std::string, std::string>;

struct PageUpdate {
  StatePages added;
  std::set<std::string> kept;  // The table's other pages are removed.
};

struct StateUpdate {
  std::vector<StoredState> states;  // The TableState's states, with any changes.
  std::optional<PageUpdate> pages;
};

}  // namespace floodmark
