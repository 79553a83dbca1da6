// Keeps a server's settings from changing values. It overrides those that a session can, and
// reports the others.
#pragma once

#include <array>

#include "connectors/mysql/client/session.h"

namespace floodmark::mysql {

using Version = std::array<std::int64_t, 3>;

struct Server {
  bool is_mariadb = false;
  Version version{};
  std::size_t packet_bytes = 0;
  bool lowers_table_names = false;
  bool has_short_indexes = false;  // Its default row format indexes only 767 bytes of a column.
  bool is_read_only = false;
  bool is_single_primary_group = false;  // Only one Group Replication member takes writes.
};

// Puts a new session in UTC, with a fixed sql_mode. Refuses a destination that is too old.
Server configure(Session& session, Purpose purpose);

}  // namespace floodmark::mysql
