// Rows that other processes stage for a load, each attempt in a table of its own beside the target.
// Only those whose receipts reach the load count, so a repeated attempt doubles nothing.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

// Stages the rows and returns a receipt. The connection must not be inside a load.
std::string stage_part(SqlConnection& connection, const TableName& target,
                       const WireSchema& columns, BatchStream& rows);

// Inserts the part's rows into `into`, inside the load, and returns their count. If `rows_before`
// is set, each row gets a row number, counting on from it, as its first column.
std::int64_t adopt_part(SqlConnection& connection, const TableName& target,
                        const std::string& receipt, const TableName& into,
                        std::optional<std::int64_t> rows_before);

// Drops the part tables of every attempt, and of earlier runs that failed.
void drop_parts(SqlConnection& connection, const TableName& target);

}  // namespace floodmark
