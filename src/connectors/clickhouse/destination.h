#pragma once

#include "connectors/clickhouse/session.h"

namespace floodmark::clickhouse {

// A load is staged whole, and then recorded as pending before any of it reaches the table. If the
// run ends there, the next one finishes it first. docs/clickhouse.md describes the state's format.
std::unique_ptr<Destination> open_destination(const Settings& settings, const Context& context,
                                              const TableName& table);

std::vector<TableName> loaded_tables(const Settings& settings, const Context& context);

}  // namespace floodmark::clickhouse
