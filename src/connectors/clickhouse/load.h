#pragma once

#include "connectors/clickhouse/pending.h"
#include "sql/write/sql_load.h"

namespace floodmark::clickhouse {

// The Load fills staging tables named `prefix`*, and sets `pending` if there is anything to commit.
// It alters only the target's columns. The references must outlive it.
std::unique_ptr<Load> prepare_load(Session& session, const LoadTarget& target,
                                   const Replication& replication, const LoadSpec& spec,
                                   const std::string& prefix,
                                   std::optional<PendingCommit>& pending);

}  // namespace floodmark::clickhouse
