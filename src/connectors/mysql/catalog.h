// Questions to information_schema, and the DDL that depends on their answers.
#pragma once

#include "sql/sql_connector.h"

namespace floodmark::mysql {

// All as in SqlConnection.
std::optional<TableInfo> inspect(SqlConnection& connection, const TableName& table,
                                 Purpose purpose);
std::vector<TableName> tables(SqlConnection& connection);
std::vector<ListedTable> list_tables(SqlConnection& connection);
TableFacts facts(SqlConnection& connection, const TableName& table);
std::string ensure_identity(SqlConnection& connection, const TableName& table);
void widen(SqlConnection& connection, const TableName& table, const Widening& widening);

// Its name as stored, or nothing if there is no such table.
std::optional<TableName> find_table(SqlConnection& connection, const TableName& table);

}  // namespace floodmark::mysql
