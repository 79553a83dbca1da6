// A connection in PostgreSQL's replication mode, and the stream of a slot's changes over one.
#pragma once

#include "connectors/postgres/capture/pgoutput.h"
#include "connectors/postgres/client/session.h"

namespace floodmark::postgres {

class Replication {
 public:
  // Refuses an address that does not lead to a replication connection, such as a pooler's. A
  // command may wait this long for a lock or for other transactions.
  Replication(ServerAddress address, const Context& context, std::chrono::milliseconds patience);

  // Returns the command's first row, or none.
  Row run(const std::string& command);
  Wire& wire() { return wire_; }

  const std::string& system() const { return system_; }
  const std::string& timeline() const { return timeline_; }

 private:
  std::chrono::steady_clock::time_point deadline_;
  std::chrono::milliseconds patience_;
  Wire wire_;
  std::string system_;
  std::string timeline_;
};

struct StreamTerms {
  std::string slot;
  std::string publication;
  Lsn start = 0;
  std::vector<FollowedRelation> tables;
};

std::unique_ptr<ChangeStream> open_stream(const ServerAddress& address, const Context& context,
                                          StreamTerms terms);

// Runs a command on the slot, once a session that was using it has let go.
void when_slot_is_free(Wire& wire, const std::string& slot, const std::function<void()>& command);

}  // namespace floodmark::postgres
