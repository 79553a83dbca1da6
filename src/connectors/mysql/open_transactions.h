// What a session can learn of other people's transactions, from InnoDB.
#pragma once

#include <set>

#include "connectors/mysql/session.h"

namespace floodmark::mysql {

// As in Source, leaving out the sessions `own`. Nothing if this user may not ask.
std::optional<std::vector<OpenWriter>> open_writers(Session& session,
                                                    const std::set<std::int64_t>& own);

}  // namespace floodmark::mysql
