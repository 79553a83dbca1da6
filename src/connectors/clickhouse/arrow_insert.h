#pragma once

#include "connectors/clickhouse/session.h"

namespace floodmark::clickhouse {

// Returns the type in which insert_arrow() wants a column's values.
Type arriving_type(const Type& read, const Type& stored);

// `stored` are the table's columns that the rows fill. ClickHouse would wrap, clamp or default a
// value that does not fit, so each value is checked, here or by the INSERT.
void insert_arrow(Session& session, const TableName& table, const Schema& stored,
                  const WireSchema& columns, BatchStream& rows);

}  // namespace floodmark::clickhouse
