// Holds one snapshot for many tables, in a session of its own.
#pragma once

#include "connectors/postgres/transactions.h"

namespace floodmark::postgres {

std::unique_ptr<HeldSnapshot> hold_snapshot(const std::shared_ptr<Server>& server,
                                            const Context& context, LockId lock_id,
                                            const std::vector<Relation>& relations);

}  // namespace floodmark::postgres
