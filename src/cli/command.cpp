#include "cli/command.h"

#include "base/failure.h"

namespace floodmark::cli {
namespace {

Flags invocation_flags(Invocation& invocation) {
  const auto trace = [&invocation](const std::string&) {
    invocation.context.on_statement = [](const std::string& sql) { say("sql: " + sql); };
  };
  return grouped("Output", {{"verbose", "", "Print each statement", trace},
                            {"json", "", "Print the result as one JSON object on standard output",
                             turn_on(invocation.json)}}) +
         context_flags(invocation.context);
}

}  // namespace

std::vector<Command> all_commands(Invocation& invocation) {
  std::vector<Command> commands = {ingest_command(),  run_command(),    discover_command(),
                                   preview_command(), verify_command(), history_command(),
                                   maintain_command()};
  std::ranges::move(state_commands(), std::back_inserter(commands));
  std::ranges::move(capture_commands(), std::back_inserter(commands));
  commands.push_back(connectors_command());
  for (Command& command : commands) command.flags = command.flags + invocation_flags(invocation);
  commands.push_back(completion_command());
  return commands;
}

void say_note(const std::string& note) {
  static std::set<std::string> said;
  if (said.insert(note).second) say("note: " + note);
}

bool to_tables_request(const IngestRequest& request, TablesRequest& many) {
  if (!names_many_tables(request)) {
    if (many.only.empty() && many.exclude.empty()) return false;
    refuse(
        "--only and --exclude pick among many tables. Give --source-table a pattern, such as "
        "'public.*'.");
  }
  set_only_entry(many, request);
  return true;
}

}  // namespace floodmark::cli
