// ClickHouse has no transactions, so this is only a SqlReader. Loads are in load.h.
#pragma once

#include "connectors/clickhouse/dialect.h"
#include "connectors/clickhouse/table_lock.h"

namespace floodmark::clickhouse {

class Session : public SqlReader {
 public:
  Session(const Settings& settings, const Context& context, Purpose purpose)
      : purpose_(purpose), connection_(settings, context, purpose) {}

  Connection& connection() { return connection_; }
  const Dialect& dialect() const override { return clickhouse::dialect(); }
  std::string location() const override { return connection_.settings().location(); }

  std::vector<Row> query(const std::string& sql) override { return connection_.query(sql); }
  Schema describe(const Probe& probe) override;
  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override;
  TableName resolve(const TableName& name) override;
  // The identity is the table's UUID. The key is its sorting key, which is not unique.
  std::optional<TableInfo> inspect(const TableName& table) override;
  // Returns "" if there is no such table.
  std::string engine_of(const TableName& table);
  std::vector<TableName> tables() override;
  std::vector<ListedTable> list_tables() override;
  TableFacts facts(const TableName& table) override;
  // Each statement has its own snapshot.
  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness /*completeness*/) override {}
  void end_snapshot() override {}

  void lock(const TableName& table) { lock_.emplace(connection_, table); }
  void unlock() { lock_.reset(); }

  // These three need the lock.
  const Replication& replication() const { return lock_.value().replication(); }
  // Waits until this replica of the table has every earlier write, or fails.
  void await_replica_of(const TableName& table);
  // `data` is sent after the SQL.
  std::vector<Row> execute(const std::string& sql, const std::string& data = "") {
    return lock_.value().execute(sql, data);
  }

 private:
  Purpose purpose_;
  Connection connection_;
  std::optional<TableLock> lock_;
};

}  // namespace floodmark::clickhouse
