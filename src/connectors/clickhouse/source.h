#pragma once

#include "connectors/clickhouse/connection.h"

namespace floodmark::clickhouse {

// The source reads as with FINAL, and from a replica that has caught up.
std::unique_ptr<Source> open_source(const Settings& settings, const Context& context,
                                    const Relation& relation);

}  // namespace floodmark::clickhouse
