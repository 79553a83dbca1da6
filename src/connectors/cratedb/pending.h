// The redo log of a commit. CrateDB has no transactions, so a load's rows are staged in tables and
// then applied in steps that can be repeated. The next run finishes what a killed one began.
#pragma once

#include "connectors/cratedb/session.h"

namespace floodmark::cratedb {

// It numbers the rows of a staging table from 0.
inline constexpr const char* kRowColumn = "_floodmark_row";

// The members' names are the keys of its stored JSON.
struct PendingCommit {
  std::string prefix;    // The staging tables' names begin with this.
  bool creates = false;  // The table "new" takes the target's place. Otherwise:
  bool empties = false;  // all the target's rows go, or else those whose _id is in "gone",
  Names columns;         // and "new" has the rows to write, with these columns.
  Names key;             // A row with the same values here is overwritten. It may be empty.
  std::int64_t new_rows = 0;
  std::int64_t gone_rows = 0;
  std::int64_t rows_before = 0;
  // Both hold names, each with a column's definition.
  std::vector<std::pair<std::string, std::string>> added;
  std::vector<std::pair<std::string, std::string>> widened;

  TableName table(const TableName& target, const std::string& part) const {
    return {target.schema, prefix + part};
  }
  bool changes_nothing() const {
    return !creates && !empties && new_rows + gone_rows == 0 && added.empty() && widened.empty();
  }

  // `again` means that an earlier run may have applied a part of it.
  void apply(Session& session, const TableName& target, bool again) const;
};

}  // namespace floodmark::cratedb
