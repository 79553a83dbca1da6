// A system with no lock that ends with its connection gets a lease: a record that its holder keeps
// renewing. Another run may take it once it is stale, or at once if the holder's process is gone. A
// retry in the same process also takes at once a lease that could not be released.
#pragma once

#include <atomic>
#include <thread>

#include "floodmark/context.h"

namespace floodmark {

// What the record says of its holder.
struct LeaseHolder {
  std::string id;
  std::string space;  // This is equal for two processes only if they see each other's pids.
  int process = 0;

  // `age` is the time since the last renewal, by the server's clock.
  bool has_lost_it(std::chrono::milliseconds age) const;
};

class LeaseKeeper {
 public:
  LeaseKeeper();
  LeaseKeeper(const LeaseKeeper&) = delete;
  LeaseKeeper& operator=(const LeaseKeeper&) = delete;
  ~LeaseKeeper();

  const LeaseHolder& holder() const { return holder_; }
  // Runs `write`, which takes or renews the lease, and returns whether it did.
  bool attempt(const std::function<bool()>& write);
  // Calls `renew` through attempt(), in another thread, until stop().
  void keep(std::function<bool()> renew);
  void stop() { renewer_ = {}; }
  // Fails, as transient, if another run may have taken the lease.
  void check() const;

 private:
  LeaseHolder holder_;
  std::atomic<std::chrono::steady_clock::time_point> renewed_;
  std::jthread renewer_;
};

// The lease's own connection ignores cancellation, so that the lease can still be released.
Context lease_context(Context context);

}  // namespace floodmark
