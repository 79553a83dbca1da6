// The columns that --loaded-at and --soft-delete add to a table.
#pragma once

#include "plan/job/plan.h"

namespace floodmark {

// Puts them after the columns that are read. Refuses a run that has dropped one of the flags.
void add_own_columns(const Job& job, const TableState& target, const RunLog& latest,
                     const NameRules& rules, Plan& plan);

}  // namespace floodmark
