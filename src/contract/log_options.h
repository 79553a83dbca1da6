// The options that every +cdc URI takes. Their names are ingestr's.
#pragma once

#include <chrono>

#include "base/uri.h"

namespace floodmark {

bool asks_for_log(const Uri& uri);

struct LogOptions {
  std::string slot;  // Empty unless the URI names one.
  std::string state_id;
  std::string dest_schema;
  bool needs_stream = false;
  std::chrono::milliseconds discover_interval{30'000};  // Zero turns discovery off.

  // Takes these options, but for the slot, out of the address.
  static LogOptions take_from(ServerAddress& address);
  // Moves a default destination table, which may be "", into dest_schema.
  std::string dest_table(const std::string& name) const;
};

}  // namespace floodmark
