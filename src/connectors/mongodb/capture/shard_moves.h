// A document whose shard key changes is deleted on one shard and inserted on another. A stream
// has each shard's events of a transaction in order, but mixes the shards' in any way.
#pragma once

#include <unordered_map>

#include "connectors/mongodb/capture/change_cursor.h"

namespace floodmark::mongodb {

class ShardMoves {
 public:
  // A document whose events do not tell how the transaction has left it.
  struct Tangled {
    TableName collection;
    std::string key;
    bool was_deleted_last = false;
  };

  // Takes each change of the transaction. Returns true for the delete of a plain move that comes
  // after its insert.
  bool is_void(const ChangeEvent& event);
  // Call at the transaction's end.
  std::vector<Tangled> take_tangled();

 private:
  struct Seen {
    Tangled document;
    int inserts = 0;
    int deletes = 0;
    int events = 0;
    bool has_other_key = false;
  };

  std::unordered_map<std::string, Seen> seen_;
};

}  // namespace floodmark::mongodb
