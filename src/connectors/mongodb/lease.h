// MongoDB has no lock that ends with its connection, so a run keeps renewing a lease document.
// Another run may take it once it is stale, or at once if the holder's process is gone. A retry in
// the same process also takes at once a lease that could not be released.
#pragma once

#include <atomic>
#include <thread>

#include "connectors/mongodb/client/client.h"

namespace floodmark::mongodb {

class Lease {
 public:
  // Waits for the lease. `session` is for the holder's transactions, and a takeover kills it.
  Lease(const Address& address, const Context& context, TableName collection,
        const TableName& target, const Json& session);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Fails, as transient, if another run may have taken the lease.
  void check() const;

 private:
  // The id of a holder. This process tracks which of its own ids are still in use.
  struct Owner {
    Owner();
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner();

    static bool was_released(const std::string& id);

    std::string id;
  };

  // Returns the other holder, or nothing on success.
  std::optional<Json> try_take(const Json& session);
  bool write(const Json& filter, const Json& fields, bool upsert);
  void keep_renewing(const std::stop_token& stop);

  Client client_;
  TableName collection_;
  Json id_;
  Owner owner_;
  std::atomic<std::chrono::steady_clock::time_point> renewed_;
  std::jthread renewer_;
};

}  // namespace floodmark::mongodb
