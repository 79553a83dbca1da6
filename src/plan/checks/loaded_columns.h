// A run that reads only changes relies on the other rows holding what it would load.
#pragma once

#include "plan/job/plan.h"

namespace floodmark {

LoadedColumns loaded_columns(const Job& job);

// Explains why the job's rows differ from those that `former` describes, or returns "". The source
// columns `empty` may be new to the table, since the rows that it has would hold NULL in them.
std::string difference_from(const LoadedColumns& former, const Job& job, const Plan& plan,
                            const TableState& target, const Names& empty = {});

// Explains why the job's rows may change although no row of the source does, or returns "".
std::string unsteady_part(const Job& job);

}  // namespace floodmark
