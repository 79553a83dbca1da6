#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/destination.h"

namespace floodmark::mongodb {

// A load is staged whole, and then recorded as pending before any of it reaches the collection. If
// the run ends there, the next one finishes it first. docs/mongodb.md describes the state's format.
std::unique_ptr<Destination> open_destination(const Address& address, const Context& context,
                                              const TableName& name);

std::vector<TableName> loaded_collections(const Address& address, const Context& context);

}  // namespace floodmark::mongodb
