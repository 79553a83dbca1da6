// How far below the mark a run reads again, for rows that a plain "above the mark" would miss.
#pragma once

#include "contract/source.h"
#include "state/checkpoint.h"

namespace floodmark {

// Returns where the overlap begins: the lowest transaction floor, or else the mark, minus the
// lookback. It is never below the first run's start. The checkpoint must have a mark.
Edge overlap_floor(const Checkpoint& checkpoint, const std::optional<Step>& lookback);

// Returns the floors to store after a read that began after `open` was listed. A known transaction
// keeps its floor. A new one began after the last run looked, so its floor is that run's mark.
std::vector<TransactionFloor> next_floors(const Checkpoint& checkpoint,
                                          const std::vector<OpenTransaction>& open);

// Call this after lowering the mark.
void keep_floors_below_mark(Checkpoint& checkpoint);

// Call this when the mark was taken in a shared snapshot, after the open transactions were listed.
// One that began in between has no cursor below `earlier_max`, the MAX from before the listing, so
// the next overlap must reach down to that.
void add_floor_for_unlisted(Checkpoint& checkpoint, const std::optional<Value>& old_mark,
                            const std::optional<Value>& earlier_max);

}  // namespace floodmark
