// Release 0.1 stored arrays as their engine printed them, kept the padding of char(n), and left
// MySQL's prefix on a geometry. The columns that it filled go on getting those forms, or keys would
// double and rows would look changed.
#pragma once

#include "plan/types/target_table.h"
#include "state/run_log.h"
#include "transform/conversion.h"

namespace floodmark {

// Returns the table's columns that may hold such forms.
Names released_forms(const TableState& target, const RunLog& latest);

// A table that has lost its state, as by a rename, shows only by its values that it keeps padding.
Names found_padded(const TargetTable& table, const Schema& offered);

// Changes the routes of those columns, the types that are `offered`, and the destination's `scope`.
void keep_released_forms(const Names& columns, const NameRules& rules, Routes& routes,
                         Schema& offered, Scope& scope);

}  // namespace floodmark
