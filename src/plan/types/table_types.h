// Fits inferred types to the destination table. Values are parsed as the existing column's type,
// which changes only if one does not fit. A column that was all NULL takes the type of its first
// values. No inferred type may merge two different keys.
#pragma once

#include "plan/job/plan.h"
#include "plan/types/target_table.h"

namespace floodmark {

// Sets the types in the plan's spec and routes, and logs what decided each. Where only the values
// can tell, it reads some columns ahead of the load.
void fit_to_table(const Job& job, Source& source, const TargetTable& table, Plan& plan);

}  // namespace floodmark
