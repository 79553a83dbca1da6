// DuckDB keeps deleted values in free blocks, in blocks that tables share, and in its statistics,
// and has no statement that clears them. A copy of the database has none of them.
#pragma once

#include <filesystem>

#include "scratch/duckdb/session.h"

namespace floodmark::duckdb {

// Refuses a database that write_fresh_copy() would fail on, or that a copy cannot replace.
void check_can_be_copied(DuckSession& session, const std::filesystem::path& database);

// Copies all that the session's database holds into a new file of the same storage version. No one
// may write meanwhile.
void write_fresh_copy(DuckSession& session, const std::filesystem::path& copy);

}  // namespace floodmark::duckdb
