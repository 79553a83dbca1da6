// Finds transactions that may yet commit rows below a cursor's MAX. See OpenTransactions.
#pragma once

#include "connectors/postgres/client/transactions.h"

namespace floodmark::postgres {

std::vector<OpenTransaction> open_transactions(Queries& session, LockId own_load);
ServerClock clock(Queries& session);
std::string late_commit_risk(Queries& session, const std::string& select, const Cursor& cursor);

}  // namespace floodmark::postgres
