#include "net/stall_timer.h"

#include <fmt/format.h>

#include <utility>

#include "base/unreachable.h"

namespace floodmark {

bool StallTimer::is_too_long(std::int64_t moved) {
  if (std::exchange(moved_, moved) != moved) restart();
  return Clock::now() - since_ >= limit_;
}

std::string StallTimer::complaint() const {
  return fmt::format("the server was silent for {} s. If it is only slow, raise --stall-timeout",
                     std::chrono::duration<double>(limit_).count());
}

void fail_stalled(ErrorKind kind, bool has_answered, const std::string& message) {
  if (has_answered) throw Stalled(kind, message);
  throw Unreachable(kind, message);
}

}  // namespace floodmark
