#pragma once

#include <condition_variable>
#include <thread>

#include "capture/changes/flush.h"

namespace floodmark {

// Reads a log in a thread of its own, so that the next flush fills while the last is applied, and
// the server hears from us however long that takes.
class LogReader {
 public:
  // A flush is offered from `least` records on, and grows to `most` while it is not taken.
  struct Limits {
    std::int64_t least = 0;
    std::int64_t most = 0;
  };

  LogReader(std::unique_ptr<ChangeStream> stream, FlushBuilder builder, Limits limits);

  // Waits this long at most for a flush. With `cut`, any size will do. Throws what the stream has
  // thrown.
  std::optional<Flush> take(bool cut, std::chrono::milliseconds wait);
  void confirm(const LogPosition& position);

 private:
  void read(const std::stop_token& stop);
  bool hand_over();

  std::unique_ptr<ChangeStream> stream_;
  FlushBuilder builder_;
  Limits limits_;
  bool has_ended_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Flush> ready_;
  std::optional<LogPosition> confirmed_;
  std::exception_ptr failure_;
  bool is_wanted_ = false;
  bool is_cut_ = false;
  std::jthread thread_;  // Last, so that it is joined first.
};

}  // namespace floodmark
