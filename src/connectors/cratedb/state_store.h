// The table _floodmark_state holds each table's state, its lock and its pages, a row for each. A
// look-up by key sees the latest row, and its _seq_no serves for compare-and-set.
#pragma once

#include "base/lease.h"
#include "connectors/cratedb/session.h"
#include "contract/json/stored_state.h"

namespace floodmark::cratedb {

using stored_state::Json;

class StateRow {
 public:
  // The session must outlive it.
  StateRow(Session& session, TableName table, std::string part)
      : session_(session), table_(std::move(table)), part_(std::move(part)) {}

  std::optional<std::string> read();
  // The time since the row that read() gave was written, by the server's clock.
  std::chrono::milliseconds age() const { return age_; }
  // These return false if the row has changed since it was last read or written here.
  bool write(const std::string& body);
  bool remove();

 private:
  std::string is_as_seen() const;

  Session& session_;
  TableName table_;
  std::string part_;
  std::optional<Row> version_;  // Its _seq_no and _primary_term.
  std::chrono::milliseconds age_{};
};

TableName state_table_of(const TableName& table);
void ensure_state_table(Session& session, const TableName& table);
std::string page_part(const std::string& name);
void write_pages(Session& session, const TableName& table, const PageUpdate& pages);
// Lists those of the schema that the URI names, or else of all.
std::vector<TableName> loaded_tables(Session& session);

class TableLease {
 public:
  // Waits for the lease.
  TableLease(const Settings& settings, const Context& context, const TableName& table);
  TableLease(const TableLease&) = delete;
  TableLease& operator=(const TableLease&) = delete;
  ~TableLease();

  void check() const { keeper_.check(); }

 private:
  bool is_mine() { return row_.read() == own_; }

  Session session_;
  StateRow row_;
  LeaseKeeper keeper_;
  std::string own_;
};

}  // namespace floodmark::cratedb
