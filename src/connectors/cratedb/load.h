// Stages a load's rows, and says in a PendingCommit how to apply them.
#pragma once

#include "connectors/cratedb/pending.h"

namespace floodmark::cratedb {

// Its apply() fills in `pending`, whose prefix is set. The arguments must outlive it.
std::unique_ptr<Load> prepare_load(Session& session, const TableName& target,
                                   const std::optional<Definition>& stored, const LoadSpec& spec,
                                   PendingCommit& pending);

}  // namespace floodmark::cratedb
