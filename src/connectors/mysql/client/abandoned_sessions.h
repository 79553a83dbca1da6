// Tracks the sessions that a connector lost or left in mid-load. If the server never saw them
// disconnect, they keep their locks and snapshots, and a retry would wait for them.
#pragma once

#include <mutex>

#include "connectors/mysql/client/session.h"

namespace floodmark::mysql {

// It is thread-safe.
class AbandonedSessions {
 public:
  void add(const Session& session);
  // Kills the sessions through a new one, and waits until they have rolled back.
  void end_all(Session& through);

 private:
  std::mutex mutex_;
  Names handles_;
};

}  // namespace floodmark::mysql
