// The table that a load goes into, as the choice of types sees it.
#pragma once

#include "contract/connector.h"
#include "plan/job/trial_read.h"
#include "state/run_log.h"

namespace floodmark {

struct TargetTable {
  const TableName& name;  // As the request has it.
  const TableState& target;
  const RunLog& latest_log;
  NameRules name_rules;
  Connector& connector;

  // Tests the values that the table holds in these columns. `test` gets a column's position among
  // them, and the type that it is read as.
  std::vector<TrialColumn> test_stored(
      const Names& columns, const std::function<ValueTest(std::size_t, const Type&)>& test) const;
};

}  // namespace floodmark
