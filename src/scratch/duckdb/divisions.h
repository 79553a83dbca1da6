// Divides a read of a DuckDB table, so that it takes less memory. See SqlReader for the results.
#pragma once

#include "scratch/duckdb/session.h"

namespace floodmark::duckdb {

struct SmallParts {
  Names conditions;
  // Beside a NULL, DuckDB still reads 2,048 rows to give some of them. These are their bytes.
  std::int64_t largest_vector = 0;
};

// `table` is quoted.
SmallParts small_parts(DuckSession& session, const std::string& table, const TableInfo& info);
// `key` is quoted too, and is an integer.
Names sorted_ranges(DuckSession& session, const std::string& table, const std::string& key);

}  // namespace floodmark::duckdb
