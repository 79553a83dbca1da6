#include "plan/window/overlap.h"

#include "data/value_order.h"

namespace floodmark {

Edge overlap_floor(const Checkpoint& checkpoint, const std::optional<Step>& lookback) {
  const Value& mark = checkpoint.mark.value();
  std::optional<Value> floor = checkpoint.floors.empty() ? mark : checkpoint.floors.front().floor;
  if (floor && lookback) floor = minus(*floor, *lookback);
  const Edge& start = checkpoint.start;
  return !floor || (start.value && compare(*floor, *start.value) <= 0) ? start : Edge{floor};
}

std::vector<TransactionFloor> next_floors(const Checkpoint& checkpoint,
                                          const std::vector<OpenTransaction>& open) {
  const auto unlisted =
      std::ranges::find(checkpoint.floors, kUnlistedTransactions, &TransactionFloor::transaction);
  std::vector<TransactionFloor> floors = checkpoint.floors;
  std::erase_if(floors, [&](const TransactionFloor& each) {
    return std::ranges::find(open, each.transaction, &OpenTransaction::id) == open.end();
  });
  for (const OpenTransaction& transaction : open) {
    if (std::ranges::find(floors, transaction.id, &TransactionFloor::transaction) != floors.end())
      continue;
    if (transaction.renamed && !checkpoint.floors.empty()) {
      floors.insert(floors.begin(), {transaction.id, checkpoint.floors.front().floor});
    } else {
      floors.push_back({transaction.id,
                        unlisted != checkpoint.floors.end() ? unlisted->floor : checkpoint.mark});
    }
  }
  return floors;
}

void keep_floors_below_mark(Checkpoint& checkpoint) {
  for (TransactionFloor& each : checkpoint.floors) {
    if (each.floor && !(compare(*each.floor, checkpoint.mark.value()) <= 0))
      each.floor = checkpoint.mark;
  }
}

void add_floor_for_unlisted(Checkpoint& checkpoint, const std::optional<Value>& old_mark,
                            const std::optional<Value>& earlier_max) {
  const std::optional<Value>& mark = checkpoint.mark;
  const std::optional<Value>& covered = earlier_max ? earlier_max : old_mark;
  if (!mark || (covered && compare(*mark, *covered) <= 0) ||
      std::ranges::find(checkpoint.floors, kUnlistedTransactions, &TransactionFloor::transaction) !=
          checkpoint.floors.end())
    return;
  // Text values cannot be ordered here, and the floors must stay sorted.
  const bool lies_between = earlier_max && compare(*mark, *earlier_max) > 0 &&
                            (!old_mark || compare(*earlier_max, *old_mark) >= 0);
  checkpoint.floors.push_back(
      {std::string(kUnlistedTransactions), lies_between ? earlier_max : old_mark});
}

}  // namespace floodmark
