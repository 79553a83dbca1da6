#include "connectors/mongodb/lease.h"

#include <unistd.h>

#include <condition_variable>
#include <fstream>
#include <mutex>
#include <set>

#include "base/failure.h"
#include "base/lock_wait.h"

namespace floodmark::mongodb {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kRenewEvery{2};
constexpr std::chrono::seconds kTrustedFor{15};  // The holder relies on a renewal for this long.
constexpr std::chrono::seconds kStaleAfter{30};  // Other runs take over after this long.
// A renewal on a dead connection must time out early enough to be retried on a new one.
constexpr std::chrono::milliseconds kLongestSilence = kTrustedFor / 3;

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

// This is equal for two processes only if they see each other's pids. It is empty if unknown.
std::string pid_namespace() {
  std::error_code error;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  const std::string boot = first_line("/proc/sys/kernel/random/boot_id");
  return error || boot.empty() ? "" : fmt::format("{} {} {}", boot, space, getuid());
}

bool has_ended(const Json& holder) {
  const std::string space = pid_namespace();
  if (space.empty() || holder.at("space") != space) return false;
  const std::string status =
      first_line(fmt::format("/proc/{}/stat", holder.at("process").get<int>()));
  return status.empty() || status.substr(status.rfind(')')).starts_with(") Z");
}

// The lease ignores cancellation, so that it can still be released.
Context lease_context(Context context) {
  context.cancel = {};
  context.on_statement = nullptr;
  context.stall_timeout = std::min(context.stall_timeout, kLongestSilence);
  return context;
}

}  // namespace

Lease::Owner::Owner() : id(local_owners().prefix() + random_id()) {
  const std::scoped_lock lock(local_owners().mutex);
  local_owners().in_use.insert(id);
}

Lease::Owner::~Owner() {
  const std::scoped_lock lock(local_owners().mutex);
  local_owners().in_use.erase(id);
}

bool Lease::Owner::was_released(const std::string& id) {
  const std::scoped_lock lock(local_owners().mutex);
  return id.starts_with(local_owners().prefix()) && !local_owners().in_use.contains(id);
}

Lease::Lease(const Address& address, const Context& context, TableName collection,
             const TableName& target, const Json& session)
    : client_(address, lease_context(context), ErrorKind::kDestination),
      collection_(std::move(collection)),
      id_({{"lock", target.name}}) {
  for (LockWait wait(context); const auto holder = try_take(session);)
    wait.pause([&] {
      return fmt::format("collection {} is being loaded by another run (process {})",
                         to_string(target), holder->value("process", 0));
    });
  renewer_ = std::jthread([this](const std::stop_token& stop) { keep_renewing(stop); });
}

Lease::~Lease() {
  renewer_ = {};
  try {
    client_.run_write(collection_.schema,
                      {{"delete", collection_.name},
                       {"deletes", {{{"q", {{"_id", id_}, {"owner", owner_.id}}}, {"limit", 1}}}}});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it will grow stale.
  }
}

bool Lease::write(const Json& filter, const Json& fields, bool upsert) {
  const auto start = Clock::now();
  const Json update = {{"q", filter},
                       {"u", {{"$set", fields}, {"$currentDate", {{"renewed", true}}}}},
                       {"upsert", upsert}};
  try {
    const Json command = {{"update", collection_.name}, {"updates", {update}}};
    if (client_.run_write(collection_.schema, command).at("n") != 1) return false;
  } catch (const Error& error) {
    if (contains(error.what(), "E11000")) return false;
    throw;
  }
  renewed_ = start;
  return true;
}

std::optional<Json> Lease::try_take(const Json& session) {
  const Json mine = {{"owner", owner_.id},
                     {"space", pid_namespace()},
                     {"process", getpid()},
                     {"session", session}};
  if (write({{"_id", id_}, {"owner", owner_.id}}, mine, true)) return std::nullopt;
  const Json age = {{"$addFields", {{"age", {{"$subtract", {"$$NOW", "$renewed"}}}}}}};
  const auto found =
      client_.aggregate(collection_, {{{"$match", {{"_id", id_}}}}, age}).next_copy();
  if (!found) return Json::object();
  Json holder = found->json();
  if (std::chrono::milliseconds(holder.at("age").get<std::int64_t>()) < kStaleAfter &&
      !has_ended(holder) && !Owner::was_released(holder.at("owner")))
    return holder;
  // The old holder's transaction would block the same writes for a minute.
  if (client_.has_transactions())
    client_.run("admin", {{"killSessions", Json::array({holder.at("session")})}});
  return write({{"_id", id_}, {"owner", holder.at("owner")}}, mine, false) ? std::nullopt
                                                                           : std::optional(holder);
}

void Lease::keep_renewing(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  for (std::condition_variable_any never;
       !never.wait_for(lock, stop, kRenewEvery, [&stop] { return stop.stop_requested(); });) {
    try {
      write({{"_id", id_}, {"owner", owner_.id}}, {{"owner", owner_.id}}, false);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): check() will tell.
    }
  }
}

void Lease::check() const {
  if (Clock::now() - renewed_.load() > kTrustedFor)
    throw Error(ErrorKind::kBusy, "the lock on the collection could not be renewed.",
                Persistence::kTransient);
}

}  // namespace floodmark::mongodb
