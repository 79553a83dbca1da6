// Refusals that depend on what the destination holds, and the state that a run starts from.
#pragma once

#include "plan/job/job.h"

namespace floodmark {

// Refuses a strategy that the table cannot take, or that would destroy its history.
void check_table(const Job& job, const TableState& target);

// For a run that names no strategy. Refuses rows that are not just an earlier replace's.
void check_is_replaceable(const TableState& target);

// For a source's first append to a table that `other` has loaded. Fails if it skipped rows as
// loaded, since only the user knows whether they were.
void check_all_were_new(const RowCounts& counts, const std::string& other,
                        const std::string& table);

// The checkpoint that the job continues, with its mark in the cursor's type. It is taken out of
// `states`, together with every other that this run makes void. Refuses a mark that would make the
// run skip or double rows.
Checkpoint claim_checkpoint(const Job& job, const TableState& target,
                            std::vector<StoredState>& states);

}  // namespace floodmark
