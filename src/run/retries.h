// Decides whether and when a failed attempt is retried.
#pragma once

#include "floodmark/context.h"
#include "floodmark/error.h"

namespace floodmark {

class Retries {
 public:
  // The waits double, so that five retries span about eight seconds: enough for a server's restart.
  static constexpr int kLimit = 5;
  static constexpr std::chrono::milliseconds kFirstWait{250};

  explicit Retries(std::chrono::milliseconds first_wait) : first_wait_(first_wait) {}

  // Warns and waits, if another attempt may succeed. Returns false if the run must give up.
  bool wait_after(const Error& error, const Context& context);
  // Call when the run has made progress.
  void reset() { failures_ = stalls_ = 0; }

 private:
  std::chrono::milliseconds first_wait_;
  int failures_ = 0;
  int stalls_ = 0;
};

}  // namespace floodmark
