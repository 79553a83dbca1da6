// Keeps a table's state as rows of JSON. The highest version is the current one.
#pragma once

#include "connectors/clickhouse/session.h"
#include "contract/json/stored_state.h"

namespace floodmark::clickhouse {

// Tables share their database's state table, except that a replicated table has its own, which is
// replicated to the same servers.
class StateStore {
 public:
  StateStore(Session& session, TableName table, const Replication& replication);

  const TableName& state_table() const { return state_table_; }
  // With kWrite, first waits for the replica. Returns nothing if no state was ever stored.
  std::optional<stored_state::Json> read(Access access);
  // These two need the lock, and an earlier read().
  void store(const stored_state::Json& state);
  void erase_older_versions();
  std::optional<std::string> read_page(const std::string& name);
  void write_pages(const StatePages& added, const std::set<std::string>& kept);

 private:
  std::string page_prefix() const;
  int format() const;
  void create();
  void insert(const std::string& rows);
  std::optional<stored_state::Json> read_from(const TableName& state_table, int format);

  Session& session_;
  TableName table_;
  Replication replication_;
  TableName shared_table_;
  TableName state_table_;
  bool exists_ = false;
  std::int64_t version_ = 0;
};

std::vector<TableName> loaded_tables(const Settings& settings, const Context& context);

}  // namespace floodmark::clickhouse
