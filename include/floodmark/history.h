// The latest runs into a destination. They commit with the rows, so a run that failed is not there.
#pragma once

#include "floodmark/state.h"
#include "floodmark/window.h"

namespace floodmark {

struct PastRun {
  std::string table;
  std::string source;
  std::string started_at;  // UTC.
  double seconds = 0;      // Until its last commit began.
  WriteStrategy strategy = WriteStrategy::kReplace;
  RowCounts rows;
  std::optional<Window> window;
  std::int64_t commits = 0;
};

// Newest first. Each table keeps the last 30 from each source.
std::vector<PastRun> show_history(const StateRequest& request, const Context& context = {});

}  // namespace floodmark
