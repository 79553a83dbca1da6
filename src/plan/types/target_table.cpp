#include "plan/types/target_table.h"

namespace floodmark {

std::vector<TrialColumn> TargetTable::test_stored(
    const Names& columns, const std::function<ValueTest(std::size_t, const Type&)>& test) const {
  std::vector<TrialColumn> trials(columns.size());
  if (columns.empty() || !target.has_rows) return trials;
  const auto held = connector.open_source({.table = name});
  const Query query{.columns = columns};
  const Schema types = held->schema(query);
  for (std::size_t i = 0; i < trials.size(); ++i)
    trials[i] = {columns[i], {types[i].name, types[i].type}, test(i, types[i].type)};
  TrialRead(*held, {query}, Completeness::kEveryRow, connector.context()).test(trials);
  return trials;
}

}  // namespace floodmark
