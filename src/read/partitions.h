#pragma once

#include "contract/source.h"
#include "floodmark/db_reader.h"

namespace floodmark {

// Returns queries that together give each row of `query` once.
std::vector<Query> partition(Source& source, const Query& query, const Partitioning& partitioning);

// Returns streams for Prefetch that together read the queries: several if the snapshot can be
// shared. They must not outlive the snapshot.
std::vector<std::unique_ptr<BatchStream>> read_partitions(ReadSnapshot& snapshot,
                                                          std::vector<Query> queries,
                                                          const WireSchema& columns);

}  // namespace floodmark
