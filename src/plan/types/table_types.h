// A file or a record has no types but those that its values suggest. So an existing column's type
// reads the values, and changes only if one does not fit; a column that has had no value takes the
// type of its first; and no inferred type makes two different texts one key.
#pragma once

#include "contract/connector.h"
#include "plan/job/plan.h"

namespace floodmark {

struct TargetTable {
  const TableState& target;
  NameRules name_rules;
  Connector& connector;  // For a look at the values that the table holds.
};

// Sets the types of the plan's spec and routes to them, and records in its log how each came about.
// Where only the values can tell, it reads some columns ahead.
void fit_to_table(const Job& job, Source& source, const TargetTable& table, Plan& plan);

}  // namespace floodmark
