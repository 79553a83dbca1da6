#include "connectors/mongodb/capture/shard_moves.h"

namespace floodmark::mongodb {

bool ShardMoves::is_void(const ChangeEvent& event) {
  Seen& seen = seen_[event.document_name()];
  if (seen.events++ == 0)
    seen.document = {{std::string(event.database), std::string(event.collection)},
                     std::string(event.key)};
  const bool is_delete = event.operation == "delete";
  seen.inserts += event.operation == "insert" ? 1 : 0;
  seen.deletes += is_delete ? 1 : 0;
  seen.has_other_key = seen.has_other_key || event.key != seen.document.key;
  const bool ends_move = is_delete && seen.events == 2 && seen.inserts == 1 && seen.has_other_key;
  seen.document.was_deleted_last = is_delete && !ends_move;
  return ends_move;
}

std::vector<ShardMoves::Tangled> ShardMoves::take_tangled() {
  std::vector<Tangled> tangled;
  for (auto& [name, seen] : std::exchange(seen_, {})) {
    if (seen.has_other_key && seen.inserts > 0 && seen.deletes > 0 && seen.events > 2)
      tangled.push_back(std::move(seen.document));
  }
  return tangled;
}

}  // namespace floodmark::mongodb
