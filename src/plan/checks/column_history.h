// What has become of the source's columns since its last run: which were renamed or created again,
// and which this run leaves out although the table holds them.
#pragma once

#include "plan/job/job.h"
#include "state/run_log.h"

namespace floodmark {

using Renames = std::map<std::string, std::string>;

// Those that the source's catalog proves and the table can follow, or has followed: from the
// table's name for a column to the job's.
Renames renamed_columns(const Job& job, const Source& source, const TableState& target);
// The table and the job's state as they will be once the columns are renamed.
TableState after_renames(const Job& job, TableState target, const Renames& renames);

// The values that the table holds of a column that was created again are no longer the source's.
// If that is a cursor that counts, its mark is in doubt.
void forget_recreated_columns(const Source& source, const RunLog& log, Checkpoint& checkpoint);

// Brings the log's record of the columns up to date. Refuses to load a column that the last run
// excluded, and to leave out one whose values would stay. Returns whether such values must go.
bool record_columns(const Job& job, const Source& source, const TableState& target, RunLog& log);

}  // namespace floodmark
