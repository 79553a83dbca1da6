#pragma once

#include "connectors/clickhouse/pending.h"
#include "sql/write/sql_load.h"

namespace floodmark::clickhouse {

// It fills tables whose names begin with `prefix`, and sets `pending` if there is something to
// carry out. Of the target it changes only the columns. All must outlive the Load.
std::unique_ptr<Load> prepare_load(Session& session, const Context& context,
                                   const LoadTarget& target, const Replication& replication,
                                   const LoadSpec& spec, const std::string& prefix,
                                   std::optional<Pending>& pending);

}  // namespace floodmark::clickhouse
