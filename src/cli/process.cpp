#include <malloc.h>

#include <csignal>

#include "cli/command.h"
#include "cli/signals.h"
#include "floodmark/error.h"

namespace floodmark::cli {
namespace {

// Otherwise each batch's memory would go back to the system, and be faulted in again for the next.
void reuse_freed_memory() {
  constexpr int kMegabyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 4 * kMegabyte);
  mallopt(M_TRIM_THRESHOLD, 16 * kMegabyte);
}

}  // namespace

int run_process(int count, char** arguments, const Context& context) {
  reuse_freed_memory();
  try {
    // Turn a closed pipe or a file size limit into an error with a message.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    cancel_on_signal(context.cancel);
    return run_command_line({arguments + 1, arguments + count}, context);
  } catch (const Error& error) {
    say(std::string("error: ") + error.what());
    return error.kind() == ErrorKind::kRefused ? kExitRefused : kExitFailed;
  } catch (const std::exception& error) {
    say(std::string("error: unexpected failure: ") + Error(ErrorKind::kData, error.what()).what());
    return kExitFailed;
  }
}

}  // namespace floodmark::cli
