// Refuses masks that would leak a value, or make a load lose or duplicate rows.
#pragma once

#include "plan/job/job.h"
#include "state/run_log.h"

namespace floodmark {

// Runs the checks that need no destination.
void check_masks(const Job& job, const Source& source);

// Stops verify from comparing a masked column without its mask, which would print raw values.
void check_masks_are_given(const Selection& selection, const Source& source,
                           const TableState& target);

struct MaskChanges {
  RunLog::Masks masks;            // The table's masks after the job.
  bool hides_old_values = false;  // The table has held a masked column with another mask, or none.
};

// Refuses a forgotten mask, or one that differs from the mask on rows that stay in the table.
MaskChanges mask_changes(const Job& job, const Source& source, const TableState& target,
                         const RunLog& latest);

// Refuses to show a field that was masked or excluded, or to leave old values of one that now is.
// Call it before `log` gets this run's origins. Returns whether the load must erase such values.
bool record_field_masks(const Job& job, const Source& source, const TableState& target,
                        const RunLog& latest, RunLog& log);

}  // namespace floodmark
