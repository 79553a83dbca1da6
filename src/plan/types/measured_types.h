// Gives each column the destination's own type of its kind, where only the values can tell whether
// that holds them: open types, binary JSON, arrays of any dimensions, and lists that cannot be
// NULL.
//
// It guesses from the table, or else from the first rows. If a value then does not fit, the run
// tries again, and this measures all the rows that it reads.
#pragma once

#include "plan/types/table_types.h"

namespace floodmark {

// Also lists the new columns that are text in the plan. Call it after fit_to_table().
void settle_types(const Job& job, Source& source, Destination& destination,
                  const TargetTable& table, Plan& plan);

}  // namespace floodmark
