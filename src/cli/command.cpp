#include "cli/command.h"

#include <unistd.h>

namespace floodmark::cli {

Flags invocation_flags(Invocation& invocation) {
  Flags flags = options::context_flags(invocation.context);
  flags.insert(flags.end(),
               {
                   {"verbose", "", "Print each statement",
                    [&invocation](const std::string&) {
                      invocation.context.on_statement = [](const std::string& sql) {
                        say("sql: " + sql);
                      };
                    }},
                   {"json", "", "Print the result as one JSON object on standard output",
                    options::turn_on(invocation.json)},
               });
  return flags;
}

void say(const std::string& line) {
  // Not fmt::print, which throws if standard error is closed.
  std::fputs(((isatty(STDERR_FILENO) != 0 ? "\r\033[K" : "") + line + "\n").c_str(), stderr);
}

}  // namespace floodmark::cli
