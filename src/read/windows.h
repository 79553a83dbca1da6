// Which window comes next. DBReader's strategies and ingest both ask here.
#pragma once

#include "contract/source.h"
#include "floodmark/context.h"

namespace floodmark {

inline Edge above(const std::optional<Value>& value) { return {value, false}; }

// The rows of `query` whose cursor lies between the edges.
Query between(const Query& query, const Cursor& cursor, const Edge& start, const Edge& stop);

// The greatest cursor at or above `from`; with a limit, the greatest of that many lowest above it.
std::optional<Value> next_mark(Source& source, const Query& query, const Cursor& cursor,
                               const Edge& from, std::optional<std::int64_t> limit = std::nullopt);

// One step on from `from`, but no further than `stop`.
Value step_end(const Value& from, const Step& step, const Value& stop);

// Whether the query has a row. It reads one at most.
bool has_row(Source& source, Query query);

// The latest value that a cursor of this kind can have been given by now. A time with no zone may
// be in UTC or in the server's zone, so the earlier of the two counts. Text gets a bound for the
// case that it spells times. Empty for numbers.
std::optional<Value> present_on(Source& source, ValueKind kind);

// For a reader with no overlap. Fails for a mark that would hide every row until its time comes.
void check_not_in_future(const Value& mark, const std::string& cursor);

}  // namespace floodmark
