// What a load does so that a table's keys, sequences and publications keep working.
#pragma once

#include "connectors/postgres/client/queries.h"

namespace floodmark::postgres {

// These are the methods of SqlConnection with the same names.
std::vector<std::int64_t> execute_in_circle(Queries& session, const Names& statements);
void advance_sequence(Queries& session, const StoredColumn& column, const std::string& rows);
void allow_changes(Queries& session, const TableName& table);

}  // namespace floodmark::postgres
