// Fits a source table's design to the columns that were loaded from it.
#pragma once

#include "plan/job/plan.h"

namespace floodmark {

// Returns the names of the table's columns that hold these columns of its source, unmasked. Returns
// none if one is missing.
Names loaded_names(const Names& columns, const RunLog& log);

// Gives the design the table's names, and leaves out what is about a column that is masked or not
// loaded. A foreign key's parent and its columns keep the source's names.
TableDesign as_loaded(TableDesign design, const RunLog& log);

// Gives the plan the source's design, if the run asks for it and may create the table. The plan's
// log must have its columns already.
void add_design(const Job& job, Source& source, const TableState& target, const Context& context,
                Plan& plan);

}  // namespace floodmark
