#pragma once

#include "connectors/clickhouse/session.h"

namespace floodmark::clickhouse {

// The type that insert_arrow() takes the values of a column in, given those read and those stored.
Type arriving_type(const Type& read, const Type& stored);

// `stored` are the table's columns that the rows fill. ClickHouse would wrap, clamp or default a
// value that a column cannot hold, so each is checked, here or by the statement.
void insert_arrow(Session& session, const TableName& table, const Schema& stored,
                  const WireSchema& columns, BatchStream& rows);

}  // namespace floodmark::clickhouse
