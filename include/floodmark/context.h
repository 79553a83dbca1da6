// What a run needs from its caller besides the request: where to report, how long to wait, and when
// to stop. Copies of a Context share one CancelToken.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace floodmark {

// Stops a run from another thread. The run interrupts its statements, rolls back, and throws
// Error (kCancelled). Thread-safe, but not for use inside a signal handler.
class CancelToken {
 public:
  CancelToken();

  // May be called again, to interrupt a statement that was just starting the first time.
  void cancel() const;
  bool cancelled() const;
  void throw_if_cancelled() const;
  // Sleeps, unless cancelled first, in which case it throws.
  void sleep(std::chrono::milliseconds duration) const;

  // cancel() calls `interrupt` for as long as the returned handle lives.
  [[nodiscard]] std::shared_ptr<void> on_cancel(std::function<void()> interrupt) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Callbacks may be left empty, and may be called from floodmark's own threads.
struct Context {
  std::function<void(const std::string&)> on_warning;    // Defaults to standard error.
  std::function<void(const std::string&)> on_statement;  // Gets each statement, before it is sent.
  std::function<void(std::int64_t)> on_progress;         // Gets the number of rows read so far.
  std::chrono::milliseconds lock_timeout = std::chrono::seconds(60);
  CancelToken cancel;
  std::int64_t memory_limit = std::int64_t{1} << 30;  // In bytes, for each DuckDB that is opened.
  std::function<void(std::int64_t)>
      on_expected;  // The source's estimate of the rows to read, if it has one.
  // How long a server may stay silent without showing that it is at work on our request.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(60);

  // This hook is for tests of recovery. It gets the name of each failure point that a run reaches,
  // and may throw there or end the process.
  std::function<void(std::string_view)> on_failure_point;

  void warn(const std::string& message) const;
  void trace(const std::string& statement) const;
};

}  // namespace floodmark
