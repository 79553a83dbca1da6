// Lists the latest runs into a destination. Runs commit with their rows, so failed ones are absent.
#pragma once

#include "floodmark/state.h"
#include "floodmark/window.h"

namespace floodmark {

struct PastRun {
  std::string table;
  std::string source;
  std::string started_at;  // UTC.
  double seconds = 0;      // Measured until the run's last commit began.
  WriteStrategy strategy = WriteStrategy::kReplace;
  RowCounts rows;
  std::optional<Window> window;
  std::int64_t commits = 0;
};

// Returns the newest run first. Each table keeps the last 30 from each source.
std::vector<PastRun> show_history(const StateRequest& request, const Context& context = {});

}  // namespace floodmark
