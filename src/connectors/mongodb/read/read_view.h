// Reads one collection in a causally consistent session, by the URI's read preference. No read sees
// an older state than the previous read, or than the primary had at the last catch_up(). Reads see
// only what a failover cannot undo, unless the URI has readConcernLevel=local.
#pragma once

#include "connectors/mongodb/client/client.h"
#include "connectors/mongodb/client/operation_time.h"

namespace floodmark::mongodb {

class ReadView {
 public:
  // The client must outlive it.
  // Given `instant`, every read shows the collection as it was then.
  ReadView(const Client& client, TableName collection, bool is_view,
           std::optional<OperationTime> instant);

  // Makes later reads see all writes so far. Waits for a member while any is making progress.
  void catch_up();
  // A lone secondary has no primary to ask, so it must reach the time that an earlier run saw.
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
  std::optional<OperationTime> instant_;
  const mongoc_read_prefs_t* preference_;
  std::string level_;
  ServerSession session_;
  std::uint32_t member_ = 0;
  bool is_ready_ = false;
};

}  // namespace floodmark::mongodb
