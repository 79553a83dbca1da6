#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/destination.h"

namespace floodmark::mongodb {

// A load is fully staged before it touches the collection. It commits in a transaction, or is
// recorded as pending so that the next run can finish it. docs/mongodb.md describes the state.
std::unique_ptr<Destination> open_destination(const Address& address, const Context& context,
                                              const TableName& name);

}  // namespace floodmark::mongodb
