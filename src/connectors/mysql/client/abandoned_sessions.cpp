#include "connectors/mysql/client/abandoned_sessions.h"

#include "base/lock_wait.h"

namespace floodmark::mysql {

void AbandonedSessions::add(const Session& session) {
  const std::scoped_lock lock(mutex_);
  handles_.push_back(session.handle());
}

void AbandonedSessions::end_all(Session& through) {
  const std::scoped_lock lock(mutex_);
  for (; !handles_.empty(); handles_.pop_back()) {
    through.kill(handles_.back());
    for (LockWait wait(through.context()); through.query("SELECT " + handles_.back()).at(0).at(0);)
      wait.pause([] { return "the server is still rolling back this run's earlier attempt"; });
  }
}

}  // namespace floodmark::mysql
