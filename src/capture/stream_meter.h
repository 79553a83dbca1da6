#pragma once

#include "capture/changes/flush.h"
#include "capture/outcomes.h"

namespace floodmark {

// Measures how far the destination is behind the source, and tells StreamOptions::on_status.
class StreamMeter {
 public:
  // The arguments must outlive it.
  StreamMeter(const StreamOptions& options, const Outcomes& outcomes);

  // Asks the source where its log ends, at most once a second. That also shows when it has gone
  // away.
  void look(ChangeLog& log);
  // Call when the destination has all that lies below the position.
  void note_applied(ChangeLog& log, const LogPosition& position, std::int64_t commit_micros);
  void note_disconnected();

 private:
  // At this time, the log ended so many bytes past the position.
  struct LogEnd {
    double seconds = 0;
    LogPosition position;
    std::int64_t bytes = 0;
  };

  void update_lag(ChangeLog& log);
  void report();

  const StreamOptions& options_;
  const Outcomes& outcomes_;
  StreamStatus status_;
  std::deque<LogEnd> unreached_;
  Clock::time_point next_look_;
};

}  // namespace floodmark
