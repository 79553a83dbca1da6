// What a session can learn of other people's transactions, from InnoDB.
#pragma once

#include <set>

#include "connectors/mysql/server.h"
#include "connectors/mysql/session.h"

namespace floodmark::mysql {

// As in Source, leaving out the sessions `own`. None if this user may not ask.
std::vector<OpenTransaction> open_transactions(Session& session, const std::set<std::int64_t>& own);

// As in SqlReader.
std::string late_commit_risk(Session& session, const Server& server, const TableName* table);

}  // namespace floodmark::mysql
