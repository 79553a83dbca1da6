#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/private_files.h"
#include "cli/command.h"
#include "floodmark/error.h"

namespace floodmark::cli {
namespace {

// A signal ends the process within three seconds, including the time a large one takes to exit.
constexpr int kCancelAttempts = 25;
constexpr std::chrono::milliseconds kCancelEvery{100};

// SIGINT, SIGTERM and SIGHUP go to a thread of their own, which may do what a signal handler may
// not.
void cancel_on_signal(const CancelToken& cancel) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // nohup ignores SIGHUP, but a blocked signal would be delivered all the same.
  if (struct sigaction hangup{};
      sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
    sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, cancel] {
    int signal = 0;
    sigwait(&signals, &signal);
    // This needs another thread, because cancelling waits for a server that may not answer.
    std::thread([cancel] {
      for (;; std::this_thread::sleep_for(kCancelEvery)) cancel.cancel();
    }).detach();
    std::this_thread::sleep_for(kCancelAttempts * kCancelEvery);
    // This is as safe as a kill: uncommitted work is rolled back.
    say("error: cancelled without waiting for the databases; work not yet committed is rolled "
        "back.");
    remove_spill_folders();
    _exit(kExitFailed);
  }).detach();
}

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
