#pragma once

#include "connectors/cratedb/link.h"

namespace floodmark::cratedb {

std::unique_ptr<Destination> open_destination(const Settings& settings, const Context& context,
                                              const TableName& table);

}  // namespace floodmark::cratedb
