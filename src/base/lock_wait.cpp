#include "base/lock_wait.h"

#include <algorithm>

#include "base/failure.h"

namespace floodmark {

void LockWait::pause(const std::function<std::string()>& situation) {
  using namespace std::chrono_literals;
  const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::steady_clock::now() - start_);
  const double limit = std::chrono::duration<double>(context_->lock_timeout).count();
  if (waited >= context_->lock_timeout) {
    fail(ErrorKind::kBusy, "{}; gave up after {} s. Try again later, or raise --lock-timeout.",
         situation(), limit);
  }
  if (waited >= 5s && !std::exchange(reported_, true)) {
    context_->warn(fmt::format("{}; waiting up to {} s.", situation(), limit));
  }
  context_->cancel.sleep(std::clamp(waited / 4, 5ms, 200ms));
}

}  // namespace floodmark
