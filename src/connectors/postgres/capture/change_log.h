// PostgreSQL's write-ahead log, read through a logical replication slot.
#pragma once

#include "connectors/postgres/capture/log_address.h"
#include "connectors/postgres/client/session.h"

namespace floodmark::postgres {

std::unique_ptr<ChangeLog> open_change_log(std::shared_ptr<Server> server, const Context& context,
                                           LogAddress address);

}  // namespace floodmark::postgres
