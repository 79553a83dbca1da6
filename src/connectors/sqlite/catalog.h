// Queries SQLite's catalog, and the values themselves where the catalog has no answer.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark::sqlite {

// Holds the catalog methods that SQLite and libSQL share.
class CatalogConnection : public SqlConnection {
 public:
  Cursor classify(Cursor cursor, const std::string& select) override;
  TableName resolve(const TableName& name) override;
  std::optional<TableInfo> inspect(const TableName& table) override;
  std::vector<TableName> tables() override;
  std::vector<ListedTable> list_tables() override;
  TableFacts facts(const TableName& table) override;
  std::vector<TableLink> links() override;
  std::optional<TableDefinition> definition_to_rebuild(const TableName& table) override;
  std::string ensure_identity(const TableName& table) override;
  void ensure_schema(const std::string& /*schema*/) override {}
};

// Whether the SELECT has a UNION, INTERSECT or EXCEPT.
bool is_compound(SqlReader& session, const std::string& select);
// Fails if a value sorts apart from those of the cursor's kind, where no window would reach it.
void check_storage_classes(SqlReader& session, const Cursor& cursor, const std::string& select);

// These are the steps of ensure_identity(). The statement can safely be run again.
std::string new_identity();
std::string identity_statement(const TableName& table, const std::string& identity);

TableName without_reserved_prefix(TableName name);

}  // namespace floodmark::sqlite
