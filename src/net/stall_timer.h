#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "floodmark/context.h"
#include "floodmark/error.h"

namespace floodmark {

// Measures how long a transfer has gone without moving a byte.
class StallTimer {
 public:
  explicit StallTimer(const Context& context) : limit_(context.stall_timeout) {}

  long whole_seconds() const { return std::chrono::ceil<std::chrono::seconds>(limit_).count(); }
  void restart() { since_ = Clock::now(); }
  // `moved` counts the bytes sent and received so far. A new count ends the silence.
  bool is_too_long(std::int64_t moved);
  // Returns the problem and its remedy for an error message, with no full stop.
  std::string complaint() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::chrono::milliseconds limit_;
  Clock::time_point since_ = Clock::now();
  std::int64_t moved_ = 0;
};

// Throws Stalled, or Unreachable if the server has never answered.
[[noreturn]] void fail_stalled(ErrorKind kind, bool has_answered, const std::string& message);

}  // namespace floodmark
