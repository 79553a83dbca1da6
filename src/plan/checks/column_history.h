// Tracks the source's columns between runs: which were renamed or recreated, and which this run
// leaves out although the table holds them.
#pragma once

#include "plan/job/job.h"
#include "state/run_log.h"

namespace floodmark {

using Renames = std::map<std::string, std::string>;

// Returns the renames that the source's column ids prove and that the table can follow, or already
// has. Each maps a column's old destination name to its new one.
Renames renamed_columns(const Job& job, const Source& source, const TableState& target);
// Returns the table and this source's state as they will be after the renames.
TableState after_renames(const Job& job, TableState target, const Renames& renames);

// Takes recreated source columns out of the checkpoint's identity, since the table's values for
// them are stale. If an integer cursor was recreated, flags the mark as doubted.
void forget_recreated_columns(const Source& source, const RunLog& log, Checkpoint& checkpoint);

// Records this run's columns in `log`. Refuses to load a column that the last run excluded, or to
// leave out one whose values would stay in the table. Returns whether old values must be erased.
bool record_columns(const Job& job, const Source& source, const TableState& target,
                    const RunLog& latest, RunLog& log);

// Returns the names that a table would have for what the job masks or excludes.
Names withheld_names(const Job& job);

}  // namespace floodmark
