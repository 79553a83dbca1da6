// Questions to SQLite's catalog, and to the values where the catalog has no answer.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark::sqlite {

// Whether the SELECT has a UNION or the like.
bool is_compound(SqlReader& session, const std::string& select);

// All as in SqlConnection.
Cursor classify(SqlReader& session, Cursor cursor, const std::string& select);
// Fails if a value sorts apart from those of the cursor's kind, where no window would reach it.
void check_storage_classes(SqlReader& session, const Cursor& cursor, const std::string& select);
TableName resolve(SqlReader& session, const TableName& name);
std::optional<TableInfo> inspect(SqlReader& session, const TableName& table);
std::vector<TableName> tables(SqlReader& session);
std::vector<ListedTable> list_tables(SqlReader& session);
TableFacts facts(SqlReader& session, const TableName& table);
TableDefinition definition(SqlReader& session, const TableName& table);
std::string ensure_identity(SqlConnection& session, const TableName& table);

// The parts of ensure_identity(). The statement does nothing if the table has this identity.
std::string new_identity();
std::string identity_statement(const TableName& table, const std::string& identity);

// As in ConnectorKind.
TableName without_reserved_prefix(TableName name);

}  // namespace floodmark::sqlite
