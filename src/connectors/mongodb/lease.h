// MongoDB has no lock that ends with its connection, so a run holds a document, and keeps renewing
// it. Another may take it once it is stale, or at once if its process is seen to be gone. A lease
// that this process could not give back is taken at once too, by the retry.
#pragma once

#include <atomic>
#include <thread>

#include "connectors/mongodb/client/client.h"

namespace floodmark::mongodb {

class Lease {
 public:
  // Waits for it. `session` is the one that the holder will run transactions in; it is ended when
  // the lease is taken over.
  Lease(const Address& address, const Context& context, TableName collection,
        const TableName& target, const Json& session);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Fails, as transient, if it may have gone to another run.
  void check() const;

 private:
  // The id under which it is held. This process knows which of its own are still in use.
  struct Owner {
    Owner();
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner();

    static bool has_left(const std::string& id);

    std::string id;
  };

  // The holder, if that is another.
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
