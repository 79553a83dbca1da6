#pragma once

#include "connectors/mysql/capture/log_server.h"

namespace floodmark::mysql {

// The options of a mysql+cdc URI.
struct LogAddress {
  LogOptions options;
  std::optional<std::uint32_t> replica_id;

  // Takes them out of the address.
  static LogAddress take_from(ServerAddress& address);
};

using Connect = std::function<std::unique_ptr<LogConnection>()>;

std::unique_ptr<ChangeLog> open_change_log(Connect connect, const Settings& settings,
                                           const Context& context, LogAddress address);

}  // namespace floodmark::mysql
