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

using enum options::Flag::Use;

using options::Flag;
using options::Flags;

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitRefused = 2;
inline constexpr int kExitDifferent = 3;

// What every command takes.
struct Invocation {
  Context context;
  bool json = false;
  std::string argument;         // The one that belongs to no flag.
  Flags flags;                  // All the command's.
  std::set<std::string> typed;  // Those that are on the command line.
};

struct Command {
  std::string group;  // "state" in "state show"; else empty.
  std::string name;
  std::string help;
  Flags flags;
  std::function<int(Invocation&)> run;
  Names examples;
  std::string argument;  // What it takes beside flags, if anything.
  std::string argument_help;
  bool argument_has_flags = false;  // If it is given, no flag is required.
};

// With the flags that all take, which set the invocation.
std::vector<Command> all_commands(Invocation& invocation);

Command ingest_command();
Command run_command();
Command discover_command();
Command verify_command();
Command history_command();
Command connectors_command();
Command completion_command();
std::vector<Command> state_commands();

// Each note once.
void say_note(const std::string& note);

// If the flags name many tables, makes `many` of them.
bool take_as_many(const IngestRequest& request, TablesRequest& many);

// A cancellation is said once.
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
// The same, as a whole process: it handles signals, and prints any error.
int run_process(int count, char** arguments, const Context& context);

}  // namespace floodmark::cli
