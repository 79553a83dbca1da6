// A command as data. Only command_line.cpp knows the parser that reads it.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cli/terminal.h"
#include "floodmark/context.h"
#include "floodmark/request.h"
#include "options/flags.h"

namespace floodmark::cli {

using namespace floodmark::options;

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitRefused = 2;
inline constexpr int kExitDifferent = 3;

// The arguments that every command receives.
struct Invocation {
  Context context;
  bool json = false;
  std::string argument;  // The positional argument.
  Flags flags;
  std::set<std::string> typed;  // The flags given on the command line.
};

// The first word of a command that has two, as in "state show".
struct CommandGroup {
  std::string_view name;
  std::string_view help;
};

struct Command {
  CommandGroup group;
  std::string name;
  std::string help;
  Flags flags;
  std::function<int(Invocation&)> run;
  Names examples;
  std::string argument;  // Names the positional argument, if any.
  std::string argument_help;
  bool argument_has_flags = false;  // If the argument is given, no flag is required.
};

// Each command also gets the shared flags, which write to `invocation`.
std::vector<Command> all_commands(Invocation& invocation);

Command ingest_command();
Command run_command();
Command discover_command();
Command preview_command();
Command verify_command();
Command history_command();
Command maintain_command();
Command connectors_command();
Command completion_command();
std::vector<Command> state_commands();
std::vector<Command> capture_commands();

// Prints each distinct note only once.
void say_note(const std::string& note);

// Fills `many` and returns true if the request names many tables.
bool to_tables_request(const IngestRequest& request, TablesRequest& many);

// Prints each table's error, but a cancellation only once.
template <typename Report>
void say_failures(const TablesReport<Report>& report) {
  bool cancelled = false;
  for (const auto& [name, dest_table, result, error] : report.tables) {
    if (!error || (error->kind() == ErrorKind::kCancelled && std::exchange(cancelled, true)))
      continue;
    say("error: " + name + ": " + error->what());
  }
}

// Runs the command that the arguments name, and returns its exit status. Throws Error.
int run_command_line(const std::vector<std::string>& arguments, const Context& context);
// Wraps run_command_line(): handles signals, and prints any error.
int run_process(int count, char** arguments, const Context& context);

}  // namespace floodmark::cli
