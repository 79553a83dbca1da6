// BulkStates, for an engine with transactions.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

std::vector<TableState> read_states(SqlConnection& connection, std::vector<TableName> tables);
void store_checkpoints(SqlConnection& connection, const std::vector<BulkStates::Change>& changes);

}  // namespace floodmark
