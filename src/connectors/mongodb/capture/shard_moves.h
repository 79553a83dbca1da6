// A document whose shard key changes is deleted on one shard and inserted on another, in one
// transaction. A stream has each shard's events in order, at the time at which that shard
// committed. So the delete may come before the insert, or long after it, even in another run. A
// transaction's delete is therefore held back until it is known that the document is gone.
#pragma once

#include <map>

#include "connectors/mongodb/capture/change_cursor.h"

namespace floodmark::mongodb {

class ShardMoves {
 public:
  enum class Step : std::uint8_t { kGive, kHold, kGiveHeldDeleteFirst };

  // A document whose events do not tell how the transaction has left it.
  struct Doubtful {
    std::string key;
    int events = 0;
    bool has_other_key = false;
  };
  // By database and collection.
  using Doubts = std::map<std::pair<std::string, std::string>, std::vector<Doubtful>>;

  // Takes each change of a transaction.
  Step take(const ChangeEvent& event);
  // Call after the last event of each cluster time.
  Doubts take_doubts();

 private:
  struct Seen {
    Doubts::key_type collection;
    Doubtful document;
    int inserts = 0;
    int deletes = 0;
    std::string held_key;  // Of the delete that is held back, if any.
  };

  std::map<std::string, Seen> seen_;
};

}  // namespace floodmark::mongodb
