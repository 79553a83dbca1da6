#pragma once

#include "scratch/duckdb/catalog.h"

namespace floodmark::duckdb {

// A SqlConnection to any DuckDB database. It reads the catalog once for each change to it.
class DuckConnection : public SqlConnection {
 public:
  // `path` is empty for a scratch database.
  DuckConnection(std::shared_ptr<DuckDatabase> database, const std::string& path,
                 const Context& context, ErrorKind kind);

  const WriteDialect& dialect() const override { return dialect_; }
  const LoadTraits& traits() const override;
  std::string location() const override { return "duckdb:///" + path_; }

  std::int64_t execute(const std::string& sql) override;
  void stage(const std::string& sql) override { session_.execute(sql); }
  void drop_staging(const TableName& staging) override {
    session_.execute("DROP TABLE " + dialect_.table(staging));
  }
  std::vector<Row> query(const std::string& sql) override { return session_.query(sql); }
  Schema describe(const Probe& probe) override {
    return duckdb::describe(session_, probe.without_rows);
  }
  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override;
  void write(const TableName& table, const WireSchema& columns, BatchStream& rows) override;

  Names identities(const std::vector<TableName>& tables) override {
    Names found;
    for (const TableName& table : tables) found.push_back(catalog().identity(table));
    return found;
  }
  TableName resolve(const TableName& name) override { return catalog().resolve(name); }
  std::optional<TableInfo> inspect(const TableName& table) override {
    return catalog().inspect(session_, dialect_, table);
  }
  std::vector<TableName> tables() override { return names_of(list_tables()); }
  std::vector<ListedTable> list_tables() override { return catalog().tables(); }
  TableFacts facts(const TableName& table) override { return duckdb::facts(session_, table); }
  Names small_parts(const TableName& table) override;
  Names sorted_ranges(const TableName& table, const Column& key) override;
  std::vector<TableLink> links() override { return catalog().links(); }
  std::optional<TableDefinition> definition_to_rebuild(const TableName& table) override {
    return duckdb::definition_to_rebuild(session_, dialect_, table);
  }
  void rename_column(const TableName& table, const std::string& from,
                     const std::string& to) override;
  std::string ensure_identity(const TableName& table) override;
  void ensure_schema(const std::string& schema) override;

  void begin_snapshot(const TableName* table, const std::string& select,
                      Completeness completeness) override;
  void end_snapshot() override;
  void begin_load(const std::vector<TableName>& /*tables*/) override { execute("BEGIN"); }
  void commit() override;
  bool reset() override { return !in_snapshot_; }

 protected:
  DuckSession& session() { return session_; }

 private:
  static constexpr std::int64_t kNoVersion = -1;

  bool knows_catalog() const { return catalog_version_ == database_->catalog_version; }
  const Catalog& catalog();
  void note_catalog_change();

  std::shared_ptr<DuckDatabase> database_;
  std::string path_;
  DuckSession session_;
  DuckDialect dialect_;
  bool in_snapshot_ = false;
  bool changed_catalog_ = false;
  std::optional<Catalog> catalog_;
  std::int64_t catalog_version_ = kNoVersion;
};

// An empty database in memory, which spills to a temporary folder.
std::unique_ptr<SqlConnection> open_scratch(const Context& context, ErrorKind kind);

}  // namespace floodmark::duckdb
