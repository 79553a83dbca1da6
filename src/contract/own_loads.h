#pragma once

#include <map>
#include <mutex>
#include <set>

#include "base/text.h"

namespace floodmark {

// Lets a run's reads recognise its own loads on the same server, so that they do not wait for them
// as for other open transactions. Thread-safe.
class OwnLoads {
 public:
  // A load labels its transaction with this random id, where the server allows that.
  std::uint32_t id() const { return id_; }
  // On other servers, a load registers its session instead.
  void add_session(const std::string& server, std::int64_t session) {
    const std::scoped_lock lock(mutex_);
    sessions_[server].insert(session);
  }
  std::set<std::int64_t> sessions(const std::string& server) {
    const std::scoped_lock lock(mutex_);
    return sessions_[server];
  }

 private:
  std::uint32_t id_ = std::stoul(random_id().substr(0, 8), nullptr, 16);
  std::mutex mutex_;
  std::map<std::string, std::set<std::int64_t>> sessions_;
};

}  // namespace floodmark
