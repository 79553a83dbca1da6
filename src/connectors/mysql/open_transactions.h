// Asks InnoDB about the transactions of other sessions. See OpenTransactions.
#pragma once

#include <set>

#include "connectors/mysql/client/server.h"

namespace floodmark::mysql {

// Leaves out the sessions in `own`. Returns none if this user may not ask.
std::vector<OpenTransaction> open_transactions(Session& session, const std::set<std::int64_t>& own);

std::string late_commit_risk(Session& session, const Server& server, const TableName* table);

}  // namespace floodmark::mysql
