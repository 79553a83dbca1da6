// Holds one snapshot for many tables, in a session of its own.
#pragma once

#include "connectors/postgres/client/transactions.h"

namespace floodmark::postgres {

// Takes a new snapshot, or holds on to one that another session has `exported`.
std::unique_ptr<HeldSnapshot> hold_snapshot(const std::shared_ptr<Server>& server,
                                            const Context& context, LockId lock_id,
                                            const std::vector<Relation>& relations,
                                            const std::string& exported = "");

}  // namespace floodmark::postgres
