// The options of a postgresql+cdc URI. Their names are ingestr's.
#pragma once

#include "base/uri.h"
#include "contract/change_log.h"

namespace floodmark::postgres {

struct LogAddress {
  LogOptions options;
  std::string publication;
  std::int64_t held_bytes = std::int64_t{1} << 30;

  // Takes these options out of the address, which leaves libpq's.
  static LogAddress take_from(ServerAddress& address);
};

// Refuses a name that PostgreSQL does not allow.
void check_slot_name(const std::string& slot);

}  // namespace floodmark::postgres
