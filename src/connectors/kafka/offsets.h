// Windows of offsets. An edge maps each partition to the next offset to read, so a window includes
// its start and not its end. A partition that an edge lacks is at 0.
#pragma once

#include "connectors/kafka/consumer.h"
#include "contract/source.h"

namespace floodmark::kafka {

// Fails if the topic no longer holds all of the query's messages.
OffsetRanges ranges_of(const Query& query, const OffsetRanges& retained, const std::string& topic);
// Reports that the log was truncated or recreated after the mark was made.
[[noreturn]] void fail_rewritten(const std::string& evidence);
// Cuts the ranges to about `rows` offsets, shared evenly among the partitions.
OffsetRanges limited(OffsetRanges ranges, std::int64_t rows);
Bounds bounds_of(const OffsetRanges& ranges);

}  // namespace floodmark::kafka
