// A command as data. Only command_line.cpp knows the parser that reads it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "floodmark/context.h"
#include "floodmark/request.h"
#include "options/flags.h"

namespace floodmark::cli {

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
};

struct Command {
  std::string group;  // "state" in "state show"; else empty.
  std::string name;
  std::string help;
  Flags flags;
  std::function<int(Invocation&)> run;
};

Flags invocation_flags(Invocation& invocation);
// Writes a line to standard error, over any progress line.
void say(const std::string& line);

Command ingest_command();
Command verify_command();
Command connectors_command();
std::vector<Command> state_commands();

// Runs the command that the arguments name, and returns its exit status. Throws Error.
int run_command_line(const std::vector<std::string>& arguments, const CancelToken& cancel);

}  // namespace floodmark::cli
