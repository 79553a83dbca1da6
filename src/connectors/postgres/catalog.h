// Questions to PostgreSQL's catalog. They go by name rather than through regclass, whose cache can
// miss a table that another session created while this one waited.
#pragma once

#include "connectors/postgres/session.h"

namespace floodmark::postgres {

Schema columns_of(Queries& session, const Result& description);
TableName resolve(Queries& session, const TableName& name);
std::optional<TableInfo> inspect(Queries& session, const TableName& table);
std::vector<TableName> tables(Queries& session);
std::vector<ListedTable> list_tables(Queries& session);
TableFacts facts(Queries& session, const TableName& table);
std::optional<std::int64_t> estimate_rows(Queries& session, const std::string& select);
// Conditions that cut a large table into runs of pages. None for a small one, a view, or a table
// whose rows lie in others.
Names page_ranges(Queries& session, const TableName& table);
bool has_schema(Queries& session, const std::string& schema);

// SQL for the table's OID, or NULL.
std::string oid_of(const TableName& table);

}  // namespace floodmark::postgres
