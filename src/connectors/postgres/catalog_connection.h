#pragma once

#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/design.h"
#include "connectors/postgres/client/late_commits.h"
#include "connectors/postgres/client/upkeep.h"

namespace floodmark::postgres {

// Adds PostgreSQL's dialect, catalog and locks to `Base`, a SqlConnection over libpq or a driver.
template <typename Base>
class CatalogConnection : public Base, ServerActivity {
 public:
  using Base::Base;

  const WriteDialect& dialect() const override { return postgres::dialect(); }
  ServerActivity* activity() override { return this; }

  TableName resolve(const TableName& name) override { return postgres::resolve(queries(), name); }
  std::optional<TableInfo> inspect(const TableName& table) override {
    return postgres::inspect(queries(), table);
  }
  std::vector<TableName> tables() override { return names_of(list_tables()); }
  std::vector<ListedTable> list_tables() override { return postgres::list_tables(queries()); }
  TableFacts facts(const TableName& table) override { return postgres::facts(queries(), table); }
  std::vector<TableLink> links() override { return postgres::links(queries()); }
  std::optional<TableDesign> design(const TableName& table) override {
    return design_of(queries(), table);
  }
  Names other_objects(const Names& schemas) override {
    return postgres::other_objects(queries(), schemas);
  }
  const SchemaDialect* schema_dialect() const override { return &postgres::schema_dialect(); }

  std::vector<std::int64_t> execute_in_circle(const Names& statements,
                                              const std::vector<TableName>& /*tables*/) override {
    return postgres::execute_in_circle(queries(), statements);
  }
  void advance_sequence(const StoredColumn& column, const std::string& rows) override {
    postgres::advance_sequence(queries(), column, rows);
  }
  void allow_changes(const TableName& table) override { postgres::allow_changes(queries(), table); }

  std::string ensure_identity(const TableName& table) override {
    return queries().scalar("SELECT " + oid_of(table));
  }

  Names identities(const std::vector<TableName>& tables) override {
    Names found(tables.size());
    for (const Row& row : queries().query(numbered_tables(tables)))
      found.at(std::stoul(cell(row, 0))) = cell(row, 1);
    return found;
  }

  std::vector<OpenTransaction> open_transactions() override {
    return postgres::open_transactions(queries(), lock_id_);
  }
  std::string late_commit_risk(const TableName* /*table*/, const std::string& select,
                               const Cursor& cursor) override {
    return postgres::late_commit_risk(queries(), select, cursor);
  }
  std::optional<ServerClock> clock() override { return postgres::clock(queries()); }

  void begin_load(const std::vector<TableName>& tables) override {
    postgres::begin_load(queries(), tables, lock_id_);
  }
  void ensure_shared_table(const TableName& table, const std::string& columns) override {
    lock_name(queries(), table);
    if (ensure_identity(table).empty()) Base::ensure_shared_table(table, columns);
  }

 protected:
  virtual Queries& queries() = 0;

  LockId lock_id_ = 0;  // The subclass's constructor sets it.
};

}  // namespace floodmark::postgres
