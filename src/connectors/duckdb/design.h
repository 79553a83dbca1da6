// What DuckDB can hold of a design.
#pragma once

#include "sql/schema/schema_dialect.h"

namespace floodmark::duckdb {

std::unique_ptr<SchemaDialect> make_schema_dialect(const WriteDialect& dialect);

// Returns a design with only the table's key and indexes, which is all that a build compares.
TableDesign indexes_of(SqlConnection& connection, const TableName& table);

// Is SqlConnection::advance_sequence().
void advance_sequence(SqlConnection& connection, const StoredColumn& column,
                      const std::string& rows, const Context& context);

}  // namespace floodmark::duckdb
