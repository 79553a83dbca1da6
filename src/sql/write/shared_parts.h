// Rows that other processes stage for a load, each attempt in a table of its own beside the target.
// Only those whose receipts reach the load count, so a repeated attempt doubles nothing.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

// On a connection that is in no load. Returns the receipt.
std::string stage_part(SqlConnection& connection, const TableName& target,
                       const WireSchema& columns, BatchStream& rows);

// Inside the load. Inserts the part's rows into `into`, and returns their number. With
// `rows_before`, each gets its number in front.
std::int64_t adopt_part(SqlConnection& connection, const TableName& target,
                        const std::string& receipt, const TableName& into,
                        std::optional<std::int64_t> rows_before);

// Those of every attempt, and of earlier runs that failed.
void drop_parts(SqlConnection& connection, const TableName& target);

}  // namespace floodmark
