// The lock on a collection: a document that its holder keeps renewing.
#pragma once

#include "base/lease.h"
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
  void check() const { keeper_.check(); }

 private:
  // Returns the other holder, or nothing on success.
  std::optional<Json> try_take(const Json& session);
  bool write(const Json& filter, const Json& fields, bool upsert);

  Client client_;
  TableName collection_;
  Json id_;
  LeaseKeeper keeper_;
};

}  // namespace floodmark::mongodb
