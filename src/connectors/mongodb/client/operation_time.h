#pragma once

#include "connectors/mongodb/client/document.h"

namespace floodmark::mongodb {

// A position in the oplog: seconds in the upper half, and a count in the lower.
using OperationTime = std::uint64_t;
inline constexpr int kCountBits = 32;

OperationTime time_in(const Json& timestamp);
Json timestamp_json(OperationTime time);
// Returns the read concern that shows the data as it was at that time.
Json concern_at(OperationTime time);

// The text sorts. It has the seconds and the count, in decimal.
std::string position_of(OperationTime time);
OperationTime time_at(const std::string& position);

}  // namespace floodmark::mongodb
