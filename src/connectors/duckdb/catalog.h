// Questions to DuckDB's catalog.
#pragma once

#include "connectors/duckdb/dialect.h"
#include "spill/duck.h"

namespace floodmark::duckdb {

// All as in SqlConnection.
Schema describe(DuckSession& session, const std::string& select);
TableName resolve(DuckSession& session, const TableName& name);
std::optional<TableInfo> inspect(DuckSession& session, const DuckDialect& dialect,
                                 const TableName& table);
std::vector<TableName> tables(DuckSession& session);
std::vector<ListedTable> list_tables(DuckSession& session);
TableFacts facts(DuckSession& session, const TableName& table);
std::optional<TableDefinition> definition_to_rebuild(DuckSession& session,
                                                     const DuckDialect& dialect,
                                                     const TableName& table);
std::string stamp(DuckSession& session, const DuckDialect& dialect, const TableName& table);

}  // namespace floodmark::duckdb
