// The redo log of a commit. ClickHouse has no transactions, so a load's diff is staged in tables
// and then applied in repeatable steps. The next run finishes what a killed one began.
#pragma once

#include "connectors/clickhouse/session.h"

namespace floodmark::clickhouse {

// The members' names are the keys of its stored JSON.
struct PendingCommit {
  std::string prefix;     // The staging tables' names begin with this.
  bool replaces = false;  // If true, the table "new" replaces the target. Otherwise:
  Names columns;          // "new" holds the rows to insert, with these columns,
  Names match;            // and "gone" holds these columns of the rows to delete.
  std::int64_t rows_before = 0;

  // A table that replicates by itself cannot be exchanged on all servers, so it is refilled.
  bool swaps_table(const Replication& replication) const {
    return replaces && replication.kind != Replication::Kind::kTable;
  }

  TableName table(const TableName& target, const std::string& part) const {
    return {target.schema, prefix + part};
  }

  // `again` means that an earlier run may have applied a part of it.
  void apply(Session& session, const TableName& target, bool again) const;
};

// Returns SQL for a hash that is equal for two rows only if these columns are.
std::string fingerprint(const Names& columns);
// Returns SQL that tests whether a row matches any in the subquery `rows`. NULLs match.
std::string is_among(const Names& columns, const std::string& rows);
// Selects `rows` minus `held`, as multisets compared by `identity`.
std::string missing_rows(const Names& columns, const Names& identity, const std::string& rows,
                         const std::string& held);

}  // namespace floodmark::clickhouse
