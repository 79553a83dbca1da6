#pragma once

#include "connectors/clickhouse/replicas.h"

namespace floodmark::clickhouse {

// The lock is an endless query with a fixed id, which a server runs only once at a time, so it ends
// with its connection. Among replicas, a run starts its own query before it looks for another's, so
// two runs cannot both miss each other.
class TableLock {
 public:
  // Waits for the lock, and for any statement that a killed run left running.
  TableLock(Connection& connection, const TableName& table);
  TableLock(const TableLock&) = delete;
  TableLock& operator=(const TableLock&) = delete;
  ~TableLock();

  const Replication& replication() const { return replication_; }
  // Fails if the lock was lost. `data` is sent after the SQL.
  std::vector<Row> execute(const std::string& sql, const std::string& data);

 private:
  bool try_lock();
  bool is_alone_among_replicas();
  void end_released_lock();

  Connection& connection_;
  TableName table_;
  std::string lock_id_;
  std::string write_id_;
  std::string token_ = random_id();
  Replication replication_;
  std::unique_ptr<http::Client> query_;
};

}  // namespace floodmark::clickhouse
