// Tables whose rows are also read through another: partitions, and children under INHERITS. In a
// run of many tables each row arrives once, and what is set for a table holds for its rows.
#pragma once

#include "plan/tables/table_list.h"

namespace floodmark {

// A table that the run takes, whatever --only says. One table may be taken several times.
struct FamilyMember {
  std::size_t table;  // Its position in the catalog.
  NamedRequest* named;
  bool by_pattern;
};

// Changes the members' requests, or gives them a refusal. `excluded` has an entry for each of
// `catalog`.
void settle_families(const std::vector<ListedTable>& catalog, const std::vector<bool>& excluded,
                     const std::vector<FamilyMember>& members);

}  // namespace floodmark
