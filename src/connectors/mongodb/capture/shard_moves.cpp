#include "connectors/mongodb/capture/shard_moves.h"

namespace floodmark::mongodb {

ShardMoves::Step ShardMoves::take(const ChangeEvent& event) {
  Seen& seen = seen_[event.document_name()];
  Doubtful& document = seen.document;
  if (document.events++ == 0) {
    seen.collection = {std::string(event.database), std::string(event.collection)};
    document.key = event.key;
  }
  document.has_other_key = document.has_other_key || event.key != document.key;
  if (event.operation == "delete") {
    ++seen.deletes;
    seen.held_key = event.key;
    return Step::kHold;
  }
  seen.inserts += event.operation == "insert" ? 1 : 0;
  if (event.key != seen.held_key) return Step::kGive;
  seen.held_key.clear();
  return Step::kGiveHeldDeleteFirst;
}

ShardMoves::Doubts ShardMoves::take_doubts() {
  Doubts doubts;
  for (auto& [name, seen] : std::exchange(seen_, {})) {
    const bool is_plain_move = seen.document.events == 2 && seen.inserts == 1;
    if (seen.document.has_other_key ? seen.deletes > 0 && !is_plain_move : !seen.held_key.empty())
      doubts[seen.collection].push_back(std::move(seen.document));
  }
  return doubts;
}

}  // namespace floodmark::mongodb
