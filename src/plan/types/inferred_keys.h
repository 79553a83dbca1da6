// No inferred type may make two different texts one key.
#pragma once

#include "plan/job/selection.h"
#include "plan/types/trial_read.h"

namespace floodmark {

struct KeyColumn {
  std::string item;  // As in Query::columns.
  const ColumnRoute& route;
  Type& offered;
  bool follows_values;
  std::optional<Type> stored;  // Empty if the column gets its type from this load.
  bool was_inferred = false;   // Earlier values gave it its stored type.
};

bool has_fraction(const Type& type);

// Offers as text the new columns whose type could merge keys, and refuses stored ones that would.
void keep_keys_apart(const std::vector<KeyColumn>& key, const TrialRead& rows, bool starts_over);

// Before run logs of format 2, a key such as doc || section had the number as its inferred type
// prints it, and the rows that such a table holds would not be found again. Refuses that.
void check_built_keys(const Selection& selection, const Schema& columns, const TableState& target);

}  // namespace floodmark
