#include <algorithm>
#include "base/failure.h"
#include "cli/command.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

struct HistoryOptions {
  StateRequest request;
  std::int64_t limit = 50;
};

void print_runs(const std::vector<PastRun>& runs) {
  constexpr std::size_t kToSeconds = 19;
  std::vector<Names> rows = {{"STARTED (UTC)", "TABLE", "STRATEGY", ">READ", ">INSERTED",
                              ">UPDATED", ">DELETED", ">SECONDS", "WINDOW"}};
  for (const PastRun& run : runs) {
    rows.push_back({run.started_at.substr(0, kToSeconds), run.table,
                    std::string(to_string(run.strategy)), with_commas(run.rows.read),
                    with_commas(run.rows.inserted), with_commas(run.rows.updated),
                    with_commas(run.rows.deleted), fmt::format("{:.2f}", run.seconds),
                    run.window ? run.window->expression + " in " + to_string(*run.window) : ""});
  }
  if (std::ranges::any_of(runs, [](const PastRun& run) { return run.rows.rejected > 0; })) {
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i].insert(rows[i].end() - 2,
                     i == 0 ? ">REJECTED" : with_commas(runs[i - 1].rows.rejected));
  }
  print_table(rows);
}

int show(const HistoryOptions& options, const Invocation& invocation) {
  std::vector<PastRun> runs = show_history(options.request, invocation.context);
  const std::int64_t more = std::ssize(runs) - options.limit;
  if (more > 0) runs.resize(options.limit);
  if (invocation.json) {
    show_json(report_json(runs));
  } else {
    runs.empty() ? say("no runs") : print_runs(runs);
  }
  std::fflush(stdout);
  if (more > 0)
    say_note(fmt::format("{} older runs are left out. Raise --limit, or give --dest-table.", more));
  return kExitDone;
}

}  // namespace

Command history_command() {
  const auto options = std::make_shared<HistoryOptions>();
  return {
      .name = "history",
      .help = "List the latest runs into a destination",
      .flags = state_flags(options->request) +
               grouped("Output", {{"limit", "RUNS", "Show this many at most (default: 50)",
                                   count(options->limit)}}),
      .run = [options](Invocation& invocation) { return show(*options, invocation); },
      .examples = {"floodmark history --dest-uri duckdb:///lake.duckdb --dest-table raw.orders"}};
}

}  // namespace floodmark::cli
