#include "floodmark/state.h"
#include "base/failure.h"
#include "cli/command.h"
#include "options/reports.h"

namespace floodmark::cli {
namespace {

constexpr CommandGroup kStateGroup{"state", "Show, set or reset the marks kept in a destination"};

struct StateOptions {
  StateRequest request;
  std::string value;
};

void print_entry(const StateEntry& entry) {
  const auto line = [](std::string_view label, const std::string& text) {
    print_line(fmt::format("  {:<10}{}", label, text));
  };
  print_line(entry.table);
  line("source:", entry.source);
  if (!entry.cursor.empty()) line("cursor:", entry.cursor);
  if (entry.position.empty()) {
    line("mark:",
         entry.mark ? fmt::format("{} ({})", entry.mark->text(),
                                  entry.set_by_hand ? "set by hand" : to_string(entry.mark->kind()))
                    : "none");
  } else {
    line("position:", entry.position);
  }
  if (entry.loaded_files > 0) line("files:", fmt::format("{} loaded", entry.loaded_files));
  if (entry.backfilled_to) line("backfill:", "unfinished, at " + entry.backfilled_to->text());
  if (entry.open_transactions > 0)
    line("awaiting:",
         fmt::format("{} transactions that were open in the source", entry.open_transactions));
  line("updated:", entry.updated_at);
}

int show_marks(const StateOptions& options, const Invocation& invocation) {
  const std::vector<StateEntry> entries = show_state(options.request, invocation.context);
  if (invocation.json) {
    show_json(report_json(entries));
  } else if (entries.empty()) {
    say("no marks");
  } else {
    std::ranges::for_each(entries, print_entry);
  }
  return kExitDone;
}

int set_mark(const StateOptions& options, const Invocation& invocation) {
  set_state(options.request, options.value, invocation.context);
  return show_marks(options, invocation);
}

int reset(const StateOptions& options, const Invocation& invocation) {
  const std::int64_t marks = reset_state(options.request, invocation.context);
  invocation.json ? show_json({{"marks_forgotten", marks}})
                  : say(fmt::format("marks forgotten: {}; the rows stay", marks));
  return kExitDone;
}

}  // namespace

std::vector<Command> state_commands() {
  const auto options = std::make_shared<StateOptions>();
  const Flags flags = state_flags(options->request);
  const Flags with_value =
      flags +
      grouped("Destination", {{"value", "VALUE", "The new mark", text(options->value), kRequired}});
  const auto bound = [options](auto action) {
    return [options, action](Invocation& invocation) { return action(*options, invocation); };
  };
  return {{kStateGroup,
           "show",
           "List the marks",
           flags,
           bound(show_marks),
           {"floodmark state show --dest-uri duckdb:///lake.duckdb"}},
          {kStateGroup,
           "set",
           "Say where the next run goes on from",
           with_value,
           bound(set_mark),
           {"floodmark state set --dest-table orders --value 2025-03-01T00:00:00Z"}},
          {kStateGroup,
           "reset",
           "Forget a table's marks, and keep its rows",
           flags,
           bound(reset),
           {"floodmark state reset --dest-table orders"}}};
}

}  // namespace floodmark::cli
