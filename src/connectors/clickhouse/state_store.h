// Where a table's state is kept: rows of JSON, of which the one with the highest version counts.
#pragma once

#include "connectors/clickhouse/session.h"
#include "contract/stored_state_json.h"

namespace floodmark::clickhouse {

// Tables share their database's state table. One whose replicas each keep a copy has a state table
// of its own, which is replicated to the same servers.
class StateStore {
 public:
  StateStore(Session& session, TableName table, const Replication& replication);

  static std::vector<TableName> loaded_tables(Session& session);

  const TableName& state_table() const { return state_table_; }
  // With kWrite, from a replica that has caught up. Nothing if no state was ever stored.
  std::optional<stored_state::Json> read(Access access);
  // Under the lock, after read().
  void store(const stored_state::Json& state);
  // Under the lock. Deletes the table's rows other than the one that counts.
  void erase_older_versions();
  // As in Destination.
  std::optional<std::string> read_page(const std::string& name);
  void write_pages(const StatePages& added, const std::set<std::string>& kept);

 private:
  std::string page_prefix() const;
  int format() const;
  void create();
  std::optional<stored_state::Json> read_from(const TableName& state_table, int format);

  Session& session_;
  TableName table_;
  Replication replication_;
  TableName state_table_;
  bool exists_ = false;
  std::int64_t version_ = 0;
};

}  // namespace floodmark::clickhouse
