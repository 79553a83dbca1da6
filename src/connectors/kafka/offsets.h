// Windows of offsets. An edge maps each partition to the next offset to read, so a window includes
// its start and not its end. A partition that an edge lacks is at 0.
#pragma once

#include "connectors/kafka/consumer.h"
#include "contract/source.h"

namespace floodmark::kafka {

// The offsets of the query's messages. Fails if the topic no longer holds all of them.
OffsetRanges ranges_of(const Query& query, const OffsetRanges& held, const std::string& topic);
// For a log that is no longer the one that the mark was made in. It names the ways out.
[[noreturn]] void fail_rewritten(const std::string& evidence);
// Shares about `rows` offsets out among the partitions.
OffsetRanges limited(OffsetRanges ranges, std::int64_t rows);
Bounds bounds_of(const OffsetRanges& ranges);

}  // namespace floodmark::kafka
