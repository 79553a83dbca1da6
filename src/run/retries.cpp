#include "run/retries.h"

#include "base/failure.h"
#include "base/unreachable.h"

namespace floodmark {

bool Retries::wait_after(const Error& error, const Context& context) {
  const bool never_answered = failures_ == 0 && dynamic_cast<const Unreachable*>(&error) != nullptr;
  const bool stalled_again = dynamic_cast<const Stalled*>(&error) != nullptr && ++stalls_ > 1;
  if (!error.transient() || never_answered || stalled_again || failures_ == kLimit) return false;
  const auto wait = first_wait_ * (1 << failures_++);
  context.warn(
      fmt::format("{} Retry {} of {} in {} ms.", error.what(), failures_, kLimit, wait.count()));
  context.cancel.sleep(wait);
  return true;
}

}  // namespace floodmark
