// Shows each running table's progress: live on a terminal, otherwise as periodic log lines.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "floodmark/tables.h"

namespace floodmark::cli {

enum class ProgressStyle : std::uint8_t { kInteractive, kSpinner, kLog, kNone };

class ProgressDisplay {
 public:
  explicit ProgressDisplay(ProgressStyle style);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  // The callbacks must not outlive the display.
  TableEvents events();
  // Adds a line about the log that is being read.
  void show_status(const StreamStatus& status);

 private:
  using Clock = std::chrono::steady_clock;

  struct Running {
    std::string name;
    Clock::time_point start = Clock::now();
    Clock::time_point last_rows = start;
    Clock::time_point last_logged = start;
    std::int64_t rows = 0;
    std::int64_t expected = 0;

    std::string line() const;
  };

  void update(const std::string& name, const std::function<void(Running&)>& change);
  void show();

  bool is_live_;
  bool estimates_;
  std::chrono::seconds log_every_;
  std::mutex mutex_;
  std::condition_variable_any ticks_;
  std::vector<Running> running_;
  std::optional<StreamStatus> status_;
  Clock::time_point status_logged_ = Clock::now();
  std::jthread ticker_;
};

}  // namespace floodmark::cli
