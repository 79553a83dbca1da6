// Queries PostgreSQL's catalog. Tables are looked up by name, since the cache behind regclass can
// miss a table that another session created while this one waited.
#pragma once

#include "connectors/postgres/client/session.h"

namespace floodmark::postgres {

// Returns a SELECT of the position and the OID of those of the tables that exist.
std::string numbered_tables(const std::vector<TableName>& tables);

Schema columns_of(Queries& session, const Result& description);
TableName resolve(Queries& session, const TableName& name);
std::optional<TableInfo> inspect(Queries& session, const TableName& table);
std::vector<ListedTable> list_tables(Queries& session);
TableFacts facts(Queries& session, const TableName& table);
std::optional<std::int64_t> estimate_rows(Queries& session, const std::string& select);
// Returns conditions that split a large table into page ranges. It returns none for a small table,
// a view, or a table with partitions or child tables.
Names page_ranges(Queries& session, const TableName& table);
std::vector<TableLink> links(Queries& session);
bool has_schema(Queries& session, const std::string& schema);

// Returns SQL that gives the table's OID, or NULL.
std::string oid_of(const TableName& table);

}  // namespace floodmark::postgres
