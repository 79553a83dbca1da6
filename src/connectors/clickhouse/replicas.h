#pragma once

#include "connectors/clickhouse/connection.h"

namespace floodmark::clickhouse {

// How a loaded table reaches the other replicas.
struct Replication {
  enum class Kind : std::uint8_t {
    kNone,
    kSharedStorage,  // ClickHouse Cloud makes each MergeTree a SharedMergeTree.
    kDatabase,       // A Replicated database creates and renames tables on every replica.
    kTable,          // Only the table is replicated, so DDL reaches one server.
  };

  Kind kind = Kind::kNone;
  bool has_other_replicas = false;
  // These two are set for kTable.
  std::string keeper_path;
  std::string replica;

  static Replication of(Connection& connection, const TableName& table);
  // Whether each replica has its own copy of the rows, which may be behind.
  bool copies_rows() const { return kind == Kind::kDatabase || kind == Kind::kTable; }
  // Returns the engine for new tables.
  std::string engine() const {
    return kind == Kind::kDatabase ? "ReplicatedMergeTree" : "MergeTree";
  }
};

// Why a replica may lack rows.
struct Lag {
  std::string reason;
  bool is_certain = true;  // It is false if this user cannot see the lag.
};

// Waits, up to the lock timeout, until this replica has all that the others committed before the
// call. With kWrite, it also waits for mutations, and for a replica that is starting.
std::optional<Lag> catch_up(Connection& connection, const TableName& table, Access access);

// Queries system.processes on every reachable replica. Returns nothing if the user lacks a grant,
// or if no cluster has this server.
std::optional<std::vector<Row>> processes_of_all_replicas(Connection& connection,
                                                          const std::string& database,
                                                          const std::string& columns,
                                                          const std::string& condition);

}  // namespace floodmark::clickhouse
