// What floodmark can learn of transactions that may commit rows below a cursor's MAX.
#pragma once

#include "connectors/postgres/transactions.h"

namespace floodmark::postgres {

// These are as in Source.
std::vector<OpenTransaction> open_transactions(Queries& session, LockId own_load);
ServerClock clock(Queries& session);
// `select` reads the relation.
std::string late_commit_risk(Queries& session, const std::string& select, const Cursor& cursor);

}  // namespace floodmark::postgres
