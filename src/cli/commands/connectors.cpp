#include "base/failure.h"
#include "cli/command.h"
#include "contract/write_rule.h"
#include "floodmark/systems.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

Json system_json(const System& system) {
  Names strategies;
  for (const WriteStrategy strategy : system.strategies)
    strategies.emplace_back(to_string(strategy));
  return {{"name", system.name},
          {"schemes", system.schemes},
          {"reads_every_row", to_string(system.reads)},
          {"strategies", strategies},
          {"commit", strategies.empty() ? Json() : Json(to_string(system.atomicity))}};
}

// Prints Markdown, which reads well enough on a terminal.
void print_matrix() {
  std::vector<Names> rows = {{"System", "Reads every row"}};
  for (const WriteStrategy strategy : kWriteStrategies) rows[0].emplace_back(to_string(strategy));
  rows[0].insert(rows[0].end(), {"Commit", "Scheme"});
  for (const System& system : systems()) {
    const bool needs_flag = system.reads == Wholeness::kIfVouched;
    Names& row =
        rows.emplace_back(Names{system.name, needs_flag ? "with --source-is-complete"
                                                        : std::string(to_string(system.reads))});
    for (const WriteStrategy strategy : kWriteStrategies)
      row.emplace_back(std::ranges::count(system.strategies, strategy) > 0 ? "yes" : "");
    row.emplace_back(system.strategies.empty() ? "" : to_string(system.atomicity));
    row.push_back(system.schemes.at(0));
  }
  std::vector<std::size_t> widths(rows[0].size());
  for (const Names& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  Names rule;
  for (const std::size_t width : widths) rule.emplace_back(width, '-');
  rows.insert(rows.begin() + 1, rule);
  for (const Names& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) fmt::print("| {:<{}} ", row[i], widths[i]);
    fmt::print("|\n");
  }
}

}  // namespace

Command connectors_command() {
  return {{},
          "connectors",
          "List the systems, and the strategies that each can take",
          {},
          [](Invocation& invocation) {
            Json all = Json::array();
            for (const System& system : systems()) all.push_back(system_json(system));
            invocation.json ? show_json({{"systems", all}}) : print_matrix();
            return kExitDone;
          }};
}

}  // namespace floodmark::cli
