#pragma once

#include "contract/destination.h"
#include "floodmark/context.h"
#include "sql/connection/connection.h"

namespace floodmark {

struct LoadTarget {
  TableName name;
  std::optional<TableInfo> table;  // Empty if it does not exist yet.
  NameRules rules;
};

// The seven write strategies, for every SQL engine. Rows go to a temporary staging table, and the
// target is touched only by apply(). The rows of a new table that need no sorting out go straight
// into it. The connection must be inside begin_load() before anything is written.
std::unique_ptr<Load> prepare_sql_load(SqlConnection& connection, Context context,
                                       LoadTarget target, const LoadSpec& spec);

}  // namespace floodmark
