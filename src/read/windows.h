// Finds the next window, for both DBReader's strategies and ingest.
#pragma once

#include "contract/source.h"

namespace floodmark {

inline Edge above(const std::optional<Value>& value) { return {value, false}; }

// Narrows `query` to the rows whose cursor lies between the edges.
Query between(const Query& query, const Cursor& cursor, const Edge& start, const Edge& stop);

// Returns the greatest cursor at or above `from`. A limit keeps only that many lowest above it.
std::optional<Value> next_mark(Source& source, const Query& query, const Cursor& cursor,
                               const Edge& from, std::optional<std::int64_t> limit = std::nullopt);

// Returns `from` plus one step, but at most `stop`.
Value step_end(const Value& from, const Step& step, const Value& stop);

// Whether the query has a row. It reads one at most.
bool has_row(Source& source, Query query);

// Returns the greatest value that a cursor of this kind can have now, or nullopt for numbers. A
// time with no zone may be in UTC or the server's zone, so the earlier counts. Text gets a bound in
// case it holds times.
std::optional<Value> latest_possible(Source& source, ValueKind kind);

// Fails for a future mark, which would hide all rows until then from a reader with no overlap.
void check_not_in_future(const Value& mark, const std::string& cursor);

}  // namespace floodmark
