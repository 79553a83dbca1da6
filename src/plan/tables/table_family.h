// Handles tables whose rows are also read through a parent: partitions and INHERITS children. In a
// run of many tables, each row must arrive once, with the masks and filters that were set for it.
#pragma once

#include "plan/tables/table_list.h"

namespace floodmark {

// A table that the run takes, whatever --only says. One table may be taken several times.
struct FamilyMember {
  std::size_t table;  // Its position in the catalog.
  NamedRequest* named;
  bool by_pattern;
};

// Adjusts or refuses each member's request. `excluded` has a flag for each table of `catalog`.
void settle_families(const std::vector<ListedTable>& catalog, const std::vector<bool>& excluded,
                     const std::vector<FamilyMember>& members);

}  // namespace floodmark
