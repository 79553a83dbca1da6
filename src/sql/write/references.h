// What the foreign keys that point at a table mean for its load.
#pragma once

#include "sql/write/table_plan.h"

namespace floodmark {

// Whether the table's own key keeps the spec's from repeating.
bool has_unique_key(const TableInfo& table, const LoadSpec& spec, const NameRules& rules);

// Returns the rule by which a table that is kept gets the spec's result. A row that a foreign key
// refers to cannot be deleted even briefly, so it is updated.
WriteRule rule_for(const TableInfo& table, const LoadSpec& spec, const NameRules& rules);

// Returns the references from the table itself, and from the other tables of its run.
std::vector<Reference> linked_references(const TableName& name, const TableInfo& table,
                                         const LoadSpec& spec);

// Refuses a rule that could change another table's rows through a foreign key's action.
void check_references(const TableName& name, const TableInfo& table, const LoadSpec& spec,
                      WriteRule rule, const NameRules& rules);

}  // namespace floodmark
