#pragma once

#include "connectors/mysql/capture/log_server.h"

namespace floodmark::mysql {

// Reads a table's definition, and says whether the log can carry it. It waits for an ALTER TABLE
// that is being logged.
LoggedTable examine_table(LogServer& server, const TableName& name);

}  // namespace floodmark::mysql
