// Keeps an inferred type from merging two keys, as a number would merge 1.1 and 1.10.
#pragma once

#include "plan/job/selection.h"
#include "plan/job/trial_read.h"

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

// Makes new key columns text if their type could merge keys, and refuses stored ones that would.
void keep_keys_apart(const std::vector<KeyColumn>& key, const TrialRead& rows, bool starts_over);

// Checks a table with a run log of format 1. Its rows built a key such as doc || section from the
// parsed number, not the file's text, so they would not be matched again.
void check_built_keys(const Selection& selection, const Schema& columns);

}  // namespace floodmark
