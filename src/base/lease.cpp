#include "base/lease.h"

#include <unistd.h>

#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include "base/failure.h"
#include "base/text.h"

namespace floodmark {
namespace {

constexpr std::chrono::seconds kRenewEvery{2};
constexpr std::chrono::seconds kTrustedFor{15};  // The holder relies on a renewal for this long.
constexpr std::chrono::seconds kStaleAfter{30};  // Other runs take over after this long.

struct LocalOwners {
  std::string random = random_id();
  std::mutex mutex;
  std::set<std::string> in_use;

  // A forked child inherits `random`, so the pid is added.
  std::string prefix() const { return fmt::format("{}-{}-", random, getpid()); }
};

LocalOwners& local_owners() {
  static LocalOwners owners;
  return owners;
}

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// It is empty if unknown.
std::string pid_namespace() {
  std::error_code error;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  const std::string boot = first_line("/proc/sys/kernel/random/boot_id");
  return error || boot.empty() ? "" : fmt::format("{} {} {}", boot, space, getuid());
}

}  // namespace

bool LeaseHolder::has_lost_it(std::chrono::milliseconds age) const {
  if (age >= kStaleAfter) return true;
  if (!space.empty() && space == pid_namespace()) {
    const std::string status = first_line(fmt::format("/proc/{}/stat", process));
    if (status.empty() || status.substr(status.rfind(')')).starts_with(") Z")) return true;
  }
  const std::scoped_lock lock(local_owners().mutex);
  return id.starts_with(local_owners().prefix()) && !local_owners().in_use.contains(id);
}

LeaseKeeper::LeaseKeeper()
    : holder_{local_owners().prefix() + random_id(), pid_namespace(), getpid()} {
  const std::scoped_lock lock(local_owners().mutex);
  local_owners().in_use.insert(holder_.id);
}

LeaseKeeper::~LeaseKeeper() {
  stop();
  const std::scoped_lock lock(local_owners().mutex);
  local_owners().in_use.erase(holder_.id);
}

bool LeaseKeeper::attempt(const std::function<bool()>& write) {
  const auto start = std::chrono::steady_clock::now();
  if (!write()) return false;
  renewed_ = start;
  return true;
}

void LeaseKeeper::keep(std::function<bool()> renew) {
  renewer_ = std::jthread([this, renew = std::move(renew)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (std::condition_variable_any never;
         !never.wait_for(lock, stop, kRenewEvery, [&stop] { return stop.stop_requested(); });) {
      try {
        attempt(renew);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): check() will tell.
      }
    }
  });
}

void LeaseKeeper::check() const {
  if (std::chrono::steady_clock::now() - renewed_.load() > kTrustedFor)
    throw Error(ErrorKind::kBusy, "the lock on the table could not be renewed.",
                Persistence::kTransient);
}

// A renewal on a dead connection must time out early enough to be retried on a new one.
Context lease_context(Context context) {
  context.cancel = {};
  context.on_statement = nullptr;
  context.stall_timeout =
      std::min<std::chrono::milliseconds>(context.stall_timeout, kTrustedFor / 3);
  return context;
}

}  // namespace floodmark
