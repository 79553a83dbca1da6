// Masks that would leak a value, or make a load lose or double rows.
#pragma once

#include "plan/job/job.h"
#include "state/run_log.h"

namespace floodmark {

// Those that need no destination.
void check_masks(const Job& job, const Source& source);

// Refuses to compare a masked column without a mask, which would print the source's values.
void check_masks_are_given(const Selection& selection, const TableState& target);

struct MaskChanges {
  RunLog::Masks masks;            // The table's, after the job.
  bool hides_old_values = false;  // It masks a column that the table has held otherwise.
};

// Refuses a mask that was forgotten, and one that differs from that of rows which stay in the
// table, from any source.
MaskChanges mask_changes(const Job& job, const Source& source, const TableState& target);

}  // namespace floodmark
