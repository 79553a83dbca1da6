// Finds where an incremental run stops, and checks that its mark is still valid for the source.
#pragma once

#include "plan/job/job.h"

namespace floodmark {

struct UpperBound {
  std::optional<Value> mark;  // The next mark. Empty if no row at or above the old one gives it.
  // The greatest cursor, if it is ahead of the source's clock. Rows up to it are read, but the mark
  // stays behind, or it would hide every row that is written until that time.
  std::optional<Value> future_max;
  bool rereads = false;    // The checkpoint was rewound.
  bool went_back = false;  // The source's greatest cursor is below the old mark.
  // append sets this, instead of rewinding, to the source's greatest cursor up to the mark. If the
  // table holds those rows, newer ones were only deleted. If not, the source has started over.
  std::optional<Value> probe;
};

// Also rewinds the checkpoint if its mark would hide rows, as when it is in the future, or above
// every row that the source now has.
UpperBound find_upper_bound(const Job& job, Source& source, Checkpoint& checkpoint);

}  // namespace floodmark
