// Statements and Arrow over HTTP. ClickHouse has no transactions, so only the reading half of a
// SqlConnection is here, and its loads are its own.
#pragma once

#include "connectors/http/client.h"
#include "sql/sql_connector.h"

namespace floodmark::clickhouse {

// What a clickhouse:// URI says.
struct Settings {
  http::Server server;
  std::string database;

  static Settings parse(const Uri& uri);
  std::string location() const;
};

class Session : public SqlReader {
 public:
  Session(const Settings& settings, const Context& context, Purpose purpose);

  const Dialect& dialect() const override;
  std::string location() const override { return settings_.location(); }

  std::vector<Row> query(const std::string& sql) override;
  Schema describe(const Probe& probe) override;
  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override;
  TableName resolve(const TableName& name) override;
  // Its identity is its UUID, and its key is the one that it is sorted by, which may repeat.
  std::optional<TableInfo> inspect(const TableName& table) override;
  std::vector<TableName> tables() override;
  TableFacts facts(const TableName& table) override;
  // Each statement has its own.
  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness /*completeness*/) override {}
  void end_snapshot() override {}

  // Waits for the table's lock, and for any statement that a killed run left running. The lock is
  // a query that never ends, under an id that only one may have, and it goes with the connection.
  void lock(const TableName& table);
  void unlock() { lock_.reset(); }
  // Under the lock. `data` follows the statement. Returns the rows of its result.
  std::vector<Row> execute(const std::string& sql, const std::string& data = "");

 private:
  void start(http::Client& client, const std::string& body, http::Parameters more,
             http::Client::Repeat repeat) const;
  std::vector<Row> rows_of_reply();

  Settings settings_;
  Purpose purpose_;
  http::Client client_;
  std::optional<http::Client> lock_;
  std::string write_id_;
};

}  // namespace floodmark::clickhouse
