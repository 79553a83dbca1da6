// Refusals that depend on what the destination holds, and the state that a run starts from.
#pragma once

#include "plan/job/job.h"

namespace floodmark {

// Refuses a strategy that the table cannot take, or that would destroy its history.
void check_table(const Job& job, const TableState& target);

// Stops a default strategy from deleting rows that neither it nor a replace has loaded.
void check_is_replaceable(const TableState& target, WriteStrategy strategy);

// Checks a source's first append to a table that the `other` source has loaded. Fails if rows were
// skipped as already loaded, since only the user knows whether they are duplicates.
void check_all_were_new(const RowCounts& counts, const std::string& other,
                        const std::string& table);

// Returns the checkpoint that the job resumes from, with its mark in the cursor's type. Clears it
// in `states`, with any others that this run invalidates. Refuses a mark that would make the run
// skip or duplicate rows.
Checkpoint claim_checkpoint(const Job& job, const TableState& target,
                            std::vector<StoredState>& states);

}  // namespace floodmark
