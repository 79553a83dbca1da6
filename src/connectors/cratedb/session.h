// Statements, bulk reads and writes, and the catalog. It connects at its first use, and again after
// a connection has failed.
#pragma once

#include "connectors/cratedb/dialect.h"
#include "connectors/cratedb/link.h"

namespace floodmark::cratedb {

// What SHOW CREATE TABLE adds to the catalog.
struct Definition {
  TableInfo info;
  Names long_texts;  // These columns have no index, and so take text of any length.
  Names checks;
  std::map<std::string, std::string> generated;  // Maps each such column to its definition.
  std::string sql;                               // The whole statement.

  // Whether a key, a check, a partition or another column refers to this column.
  bool is_referred_to(const std::string& column) const;
};

class Session : public SqlReader {
 public:
  Session(Settings settings, Context context, ErrorKind kind)
      : settings_(std::move(settings)), context_(std::move(context)), kind_(kind) {}

  const Context& context() const { return context_; }
  const Settings& settings() const { return settings_; }
  const Dialect& dialect() const override { return cratedb::dialect(); }
  std::string location() const override { return settings_.location; }
  // `check` is called before each statement, and may throw.
  void guard(std::function<void()> check) { check_ = std::move(check); }

  Answer run(const std::string& sql, const Names& parameters = {});
  std::vector<Row> query(const std::string& sql) override { return run(sql).rows; }
  // Returns nullopt if this user may not read the schema sys.
  std::optional<Names> running_jobs(const std::string& condition);
  Schema describe(const Probe& probe) override;
  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override {
    return read(sql, columns, {});
  }
  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns,
                                    const Names& parameters);

  // CrateDB leaves out the rows that it cannot take, so these two fail unless all went in.
  void insert(const std::string& sql, std::int64_t rows, const Names& parameters = {});
  // If `number` names a column, it gets `first` and the numbers after it. Returns the count of
  // rows.
  std::int64_t write(const TableName& table, const Schema& columns, BatchStream& rows,
                     const std::string& number = "", std::int64_t first = 0);
  // Makes a table's latest rows visible.
  void refresh(const TableName& table) { run("REFRESH TABLE " + dialect().table(table)); }
  std::int64_t count_rows(const TableName& table) {
    return count("SELECT count(*) FROM " + dialect().table(table));
  }

  TableName resolve(const TableName& name) override {
    return {name.schema.empty() ? settings_.schema : name.schema, name.name};
  }
  std::optional<TableInfo> inspect(const TableName& table) override;
  std::optional<Definition> define(const TableName& table);
  // Returns "" if there is no such table.
  std::string identity_of(const TableName& table);
  std::vector<TableName> tables() override { return names_of(list_tables()); }
  std::vector<ListedTable> list_tables() override;
  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness /*completeness*/) override {}
  void end_snapshot() override {}

 private:
  class Rows;

  Settings settings_;
  Context context_;
  ErrorKind kind_;
  std::function<void()> check_;
  std::shared_ptr<Link> link_;
};

// Returns SQL for the array of text in a parameter, which is JSON of the form {"v": [...]}.
std::string array_parameter(std::size_t number);
// Returns the conditions that find a table in a view of information_schema.
std::string is_table(const TableName& table);

}  // namespace floodmark::cratedb
