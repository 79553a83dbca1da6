#pragma once

#include "connectors/cratedb/link.h"

namespace floodmark::cratedb {

std::unique_ptr<Source> open_source(const Settings& settings, const Context& context,
                                    const Relation& relation);

}  // namespace floodmark::cratedb
