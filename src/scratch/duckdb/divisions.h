// Divides a read of a DuckDB table, so that it takes less memory. See SqlReader for the results.
#pragma once

#include "scratch/duckdb/session.h"

namespace floodmark::duckdb {

// `table` is quoted.
Names small_parts(DuckSession& session, const std::string& table, const TableInfo& info);
// `key` is quoted too, and is an integer.
Names sorted_ranges(DuckSession& session, const std::string& table, const std::string& key);

}  // namespace floodmark::duckdb
