#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "floodmark/context.h"

namespace floodmark {

// Paces the attempts to take a lock that someone else holds.
//
//   for (LockWait wait(context); !try_lock();) wait.pause(who_holds_it);
class LockWait {
 public:
  explicit LockWait(const Context& context) : context_(&context) {}

  // Sleeps a little. Past the context's lock timeout, throws Error (kBusy) instead. `situation`
  // says what is locked and by whom; it is called only when there is something to report.
  void pause(const std::function<std::string()>& situation);

 private:
  const Context* context_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool reported_ = false;
};

}  // namespace floodmark
