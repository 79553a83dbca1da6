// A source's reads of one collection, in one causally consistent session. They follow the URI's
// read preference, yet none sees an older state than the one before it, or than the primary had at
// the last catch_up(). They see only what a failover cannot undo, unless the URI asks for
// readConcernLevel=local.
#pragma once

#include "connectors/mongodb/client/client.h"

namespace floodmark::mongodb {

// A position in the oplog: seconds in the upper half, and a count in the lower.
using OperationTime = std::uint64_t;

class ReadView {
 public:
  // The client must outlive it.
  ReadView(const Client& client, TableName collection, bool is_view);

  // Later reads see all that has been written by now. It waits for a member that has all of it, for
  // as long as one is making progress.
  void catch_up();
  // For a lone secondary, which has no primary to catch up with: an earlier run has seen this much.
  void start_after(OperationTime time);
  // No read so far has seen a later write. It is 0 on a standalone server.
  OperationTime time() const;

  Documents aggregate(const Json& stages, bool bytewise);

 private:
  void choose_member();
  OperationTime reached_by(std::uint32_t member) const;

  const Client& client_;
  TableName collection_;
  bool is_view_;
  const mongoc_read_prefs_t* preference_;
  std::string level_;
  ServerSession session_;
  std::uint32_t member_ = 0;
  bool is_ready_ = false;
};

}  // namespace floodmark::mongodb
