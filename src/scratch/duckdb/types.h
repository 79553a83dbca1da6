// Maps DuckDB's types to floodmark's, and back.
#pragma once

#include "data/batch.h"

namespace floodmark::duckdb {

// `name` is as DESCRIBE prints it.
Type parse_type(const std::string& name);
Type stored_type(const Type& type);

// Wraps `sql` so that DuckDB exports it in the column's layout. A UUID comes as text.
std::string exported(const std::string& sql, const WireColumn& column);

// Returns the type in whose layout exported() gives the values.
Type exported_type(const Type& type);

}  // namespace floodmark::duckdb
