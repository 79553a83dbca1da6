#pragma once

#include "connectors/clickhouse/session.h"

namespace floodmark::clickhouse {

// A load is fully staged and recorded as a PendingCommit before it touches the table.
// docs/clickhouse.md describes the stored state.
std::unique_ptr<Destination> open_destination(const Settings& settings, const Context& context,
                                              const TableName& table);

}  // namespace floodmark::clickhouse
