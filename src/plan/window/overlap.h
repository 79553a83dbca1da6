// How far below the mark a run reads again, for rows that a plain "above the mark" would miss.
#pragma once

#include "contract/source.h"
#include "state/checkpoint.h"

namespace floodmark {

// The lowest of the mark less the lookback and the floors of the checkpoint's holds, but not below
// where the first run began. The checkpoint must have a mark.
Edge overlap_floor(const Checkpoint& checkpoint, const std::optional<Step>& lookback);

// The holds to store after a read that began after `writers` were listed. A writer keeps the floor
// that it has. A new one began after the last run looked, so its floor is that run's mark.
std::vector<TransactionFloor> next_floors(const Checkpoint& checkpoint,
                                          const std::vector<OpenTransaction>& open);

// For a mark that has been lowered.
void keep_floors_below_mark(Checkpoint& checkpoint);

// For a mark that was taken inside a snapshot, after the open transactions were listed. One that
// began in between has no cursor below `sure`, the MAX from before the list, so the next overlap
// must reach down to that.
void add_floor_for_unlisted(Checkpoint& checkpoint, const std::optional<Value>& old_mark,
                            const std::optional<Value>& sure);

}  // namespace floodmark
