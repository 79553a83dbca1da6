// Temporary tables that the bulk writer fills.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

// Returns the columns as they are written: as text, where the engine must parse the values.
WireSchema as_staged(const WriteDialect& dialect, WireSchema columns);
// `columns` come from as_staged().
void create_staging(SqlConnection& connection, const TableName& table, const WireSchema& columns);
// Gives the columns that were staged as text their own types.
void parse_staged(SqlConnection& connection, const TableName& table, const WireSchema& columns);
// Does all three, with these rows.
void stage_batch(SqlConnection& connection, const TableName& table, const WireSchema& columns,
                 const Batch& rows);

}  // namespace floodmark
