// Where a run that follows a cursor ends, and whether the source still bears its mark out.
#pragma once

#include "plan/job/job.h"

namespace floodmark {

struct UpperBound {
  std::optional<Value> mark;  // The next one. Empty if no row at or above the old one can give it.
  // The greatest cursor, if that is past the source's clock. Rows up to it are read, and the mark
  // stays behind, or it would hide every row that is written until that time.
  std::optional<Value> beyond;
  bool rereads = false;    // The checkpoint was rewound.
  bool went_back = false;  // The source's greatest cursor is below the old mark.
  // For append, in place of all that: the cursor of the source's newest old rows. If the table
  // holds them, newer ones were only deleted. If not, the source has started over.
  std::optional<Value> probe;
};

// Rewinds a checkpoint whose mark would hide rows: one in the future, or above all that the source
// now holds.
UpperBound find_upper_bound(const Job& job, Source& source, Checkpoint& checkpoint);

}  // namespace floodmark
