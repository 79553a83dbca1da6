// A command as data. Only command_line.cpp knows the parser that reads it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "floodmark/context.h"
#include "floodmark/request.h"

namespace floodmark::cli {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitRefused = 2;
inline constexpr int kExitDifferent = 3;

using Setter = std::function<void(const std::string&)>;

struct Flag {
  enum class Use : std::uint8_t { kOptional, kRequired, kRepeatable };

  std::string name;   // Without the dashes. Its variable is FLOODMARK_NAME.
  std::string value;  // What it takes, for the help. Empty for a switch.
  std::string help;   // Empty hides it.
  Setter set;         // A switch's is called only if it is on.
  Use use = Use::kOptional;
  std::string other_variable;
};

using Flags = std::vector<Flag>;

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

Command ingest_command();
Command verify_command();
Command connectors_command();
std::vector<Command> state_commands();

// Runs the command that the arguments name, and returns its exit status. Throws Error.
int run_command_line(const std::vector<std::string>& arguments, const CancelToken& cancel);

}  // namespace floodmark::cli
