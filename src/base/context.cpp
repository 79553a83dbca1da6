#include "floodmark/context.h"

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <list>
#include <mutex>

#include "base/failure.h"
#include "base/printable.h"
#include "base/secrets.h"

namespace floodmark {

struct CancelToken::State {
  std::mutex mutex;
  std::condition_variable fired;
  std::atomic<bool> cancelled = false;
  std::list<std::function<void()>> interrupts;
};

CancelToken::CancelToken() : state_(std::make_shared<State>()) {}

void CancelToken::cancel() const {
  const std::scoped_lock lock(state_->mutex);
  state_->cancelled = true;
  state_->fired.notify_all();
  for (const auto& interrupt : state_->interrupts) interrupt();
}

bool CancelToken::cancelled() const { return state_->cancelled; }

void CancelToken::throw_if_cancelled() const {
  if (cancelled()) fail(ErrorKind::kCancelled, "cancelled; work not yet committed is rolled back.");
}

void CancelToken::sleep(std::chrono::milliseconds duration) const {
  std::unique_lock lock(state_->mutex);
  state_->fired.wait_for(lock, duration, [this] { return cancelled(); });
  throw_if_cancelled();
}

std::shared_ptr<void> CancelToken::on_cancel(std::function<void()> interrupt) const {
  const std::scoped_lock lock(state_->mutex);
  const auto entry = state_->interrupts.insert(state_->interrupts.end(), std::move(interrupt));
  return {nullptr, [state = state_, entry](void*) {
            const std::scoped_lock erasing(state->mutex);
            state->interrupts.erase(entry);
          }};
}

void Context::warn(const std::string& message) const {
  const std::string line = printable(redact(message));
  if (on_warning) {
    on_warning(line);
  } else {
    fmt::print(stderr, "warning: {}\n", line);
  }
}

void Context::trace(const std::string& statement) const {
  if (on_statement) on_statement(redact(statement));
}

}  // namespace floodmark
