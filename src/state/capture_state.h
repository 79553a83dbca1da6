// The parts of a checkpoint that let a run read only a table's changes. docs/capture.md has the
// format.
#pragma once

#include "contract/change_log.h"
#include "contract/write_rule.h"

namespace floodmark {

// What every row of the table holds. A run that wants anything else must read all the rows again.
struct LoadedColumns {
  WriteStrategy strategy = kCdc;
  Names key;
  // Maps each column to a digest of its conversion and mask, followed by its source column.
  std::map<std::string, std::string> forms;

  bool operator==(const LoadedColumns&) const = default;
};

// A copy counts as the table's last change, with the time kNoTime.
struct LogState : LogPlace {
  std::string slot;            // Empty if the log has none.
  std::string table;           // The source table.
  std::string pending_repair;  // Why the rows must be compared, although the log can be followed.

  // While the digest of the table's flags is the same, the next three need no planning.
  std::string settings;
  Names origins;  // The source column of each column that is loaded.
  Names key;      // The key, in the source's names.
  LoadedColumns loaded;

  std::string other_loads;  // A digest of the latest commits from other sources.
  std::int64_t rows = 0;    // Kept only under cdc.
  std::int64_t latest_micros =
      0;  // Later changes get later times, whatever the source's clock did.

  bool operator==(const LogState&) const = default;
};

struct VersionState {
  std::string versions;  // From RowVersions::scan().
  std::string seal;      // From EditCheck::seal().
  std::int64_t rows = 0;
  LoadedColumns loaded;

  bool operator==(const VersionState&) const = default;
};

}  // namespace floodmark
