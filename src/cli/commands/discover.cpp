#include <fcntl.h>

#include "base/failure.h"
#include "base/file.h"
#include "cli/command.h"
#include "options/reports.h"
#include "options/starter_file.h"

namespace floodmark::cli {
namespace {

struct DiscoverOptions {
  DiscoverRequest request;
  bool yaml = false;
};

// Says each piece of advice once, with the tables that it is for.
void print_advice(const std::vector<DiscoveredTable>& tables) {
  Names order;
  std::map<std::string, Names> advised;
  for (const DiscoveredTable& table : tables) {
    for (const std::string& advice : table.advice) {
      if (!advised.contains(advice)) order.push_back(advice);
      advised[advice].push_back(table.name);
    }
  }
  std::fflush(stdout);
  for (const std::string& advice : order)
    say(fmt::format("note: {}: {}.", excerpt(join(advised[advice]), 100), advice));
}

void print_tables(const std::vector<DiscoveredTable>& tables) {
  std::vector<Names> rows = {{"TABLE", ">ROWS", ">SIZE", "KEY", "CHANGES BY", "LIKELY CURSORS"}};
  for (const DiscoveredTable& table : tables) {
    Names cursors;
    for (const LikelyCursor& cursor : table.cursors) cursors.push_back(to_string(cursor));
    rows.push_back({table.name + (table.is_view ? " (view)" : ""),
                    table.rows ? with_commas(*table.rows) : "",
                    table.bytes ? size_text(*table.bytes) : "", join(table.key),
                    std::string(to_string(table.method)), join(cursors)});
    if (!table.problem.empty())
      say(fmt::format("warning: {} cannot be read: {}", table.name, table.problem));
  }
  print_table(rows);
  print_advice(tables);
}

int run(const DiscoverOptions& options, const Invocation& invocation) {
  const std::string& path = invocation.argument;
  if (!path.empty() && !options.yaml) refuse("discover takes a file only with --yaml.");
  if (options.yaml && invocation.json)
    refuse("--yaml cannot be combined with --json. Drop one of them.");
  if (std::error_code unused; !path.empty() && std::filesystem::exists(path, unused))
    refuse("{} exists, and may hold your edits. Remove it, or choose another name.", path);
  const std::vector<DiscoveredTable> tables = discover(options.request, invocation.context);
  if (!options.yaml) {
    invocation.json ? show_json(report_json(tables)) : print_tables(tables);
    return kExitDone;
  }
  const std::string& pattern = options.request.source_table;
  if (std::ranges::all_of(tables, [](const DiscoveredTable& table) {
        return table.is_view || !table.problem.empty();
      }))
    refuse("the source has no table that {}can be read.",
           pattern.empty() ? "" : "matches " + pattern + " and ");
  const std::string text = starter_file(options.request, tables, say_note);
  path.empty() ? fmt::print("{}", text) : File(path, O_WRONLY | O_CREAT | O_EXCL).write(0, text);
  return kExitDone;
}

}  // namespace

Command discover_command() {
  const auto options = std::make_shared<DiscoverOptions>();

  return {.name = "discover",
          .help = "List a source's tables, with their sizes, keys and likely cursors",
          .flags = discover_flags(options->request) +
                   grouped("Run file",
                           {{"yaml", "", "Write a run file, with strategies that miss no change",
                             turn_on(options->yaml)}}),
          .run = [options](Invocation& invocation) { return run(*options, invocation); },
          .examples =
              {"floodmark discover --source-uri sqlite:///shop.db",
               "floodmark discover --source-uri \"$SHOP\" --dest-table 'raw.*' --yaml shop.yaml"},
          .argument = "FILE",
          .argument_help = "Where --yaml writes (default: standard output)"};
}

}  // namespace floodmark::cli
