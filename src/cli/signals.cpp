#include "cli/signals.h"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/private_files.h"
#include "cli/command.h"
#include "cli/terminal.h"

namespace floodmark::cli {
namespace {

// A signal ends the process within three seconds, including the time a large one takes to exit.
constexpr int kCancelAttempts = 25;
constexpr std::chrono::milliseconds kCancelEvery{100};

// Kubernetes kills a process after 30 seconds.
constexpr timespec kTimeToStop{.tv_sec = 20};

std::atomic<const CancelToken*>& stop_token() {
  static std::atomic<const CancelToken*> token = nullptr;
  return token;
}

// This needs another thread, because cancelling waits for a server that may not answer.
void keep_cancelling(const CancelToken& token) {
  std::thread([token] {
    for (;; std::this_thread::sleep_for(kCancelEvery)) token.cancel();
  }).detach();
}

}  // namespace

// The signals go to a thread of their own, which may do what a signal handler may not.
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
    if (const CancelToken* stop = stop_token()) {
      keep_cancelling(*stop);
      while (sigtimedwait(&signals, nullptr, &kTimeToStop) < 0 && errno == EINTR) {
      }
    }
    keep_cancelling(cancel);
    std::this_thread::sleep_for(kCancelAttempts * kCancelEvery);
    // This is as safe as a kill: uncommitted work is rolled back.
    say("error: cancelled without waiting for the databases; work not yet committed is rolled "
        "back.");
    remove_spill_folders();
    _exit(kExitFailed);
  }).detach();
}

void stop_on_signal(const CancelToken& stop) {
  static const auto* const kept =
      new CancelToken(stop);  // Never destroyed: a signal may come at exit.
  stop_token() = kept;
}

}  // namespace floodmark::cli
