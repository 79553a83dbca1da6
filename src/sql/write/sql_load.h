#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

class LinkedLoads;

struct LoadTarget {
  TableName name;
  std::optional<TableInfo> table;  // Empty if it does not exist yet.
  NameRules rules;
};

// Implements the write strategies for every SQL engine. Rows go to a temporary staging table, and
// only apply() touches the target, except that rows which need no deduplication go straight into a
// new table. Call begin_load() on the connection before anything is written. The loads of one
// transaction share `linked`; a load that is alone needs none.
std::unique_ptr<Load> prepare_sql_load(SqlConnection& connection, Context context,
                                       LoadTarget target, const LoadSpec& spec,
                                       std::shared_ptr<LinkedLoads> linked = nullptr);

}  // namespace floodmark
