// Finds a stored place in this server's binlog: by its file on the same server, and by its GTIDs on
// another.
#pragma once

#include "connectors/mysql/capture/log_server.h"

namespace floodmark::mysql {

// Returns SlotState::history.
std::string history_of(const LogServer& server);
// The server's files must have been read since `end` was.
Lineage trace_place(LogServer& server, const LogPlace& place, binlog::Coordinates end);

}  // namespace floodmark::mysql
