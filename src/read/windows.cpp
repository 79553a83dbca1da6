#include "read/windows.h"

#include "core/failure.h"
#include "core/time_text.h"
#include "core/value_order.h"

namespace floodmark {

Query between(const Query& query, const Cursor& cursor, const Edge& start, const Edge& stop) {
  return query.with({cursor, Window{cursor.expression, start, stop}});
}

std::optional<Value> next_mark(Source& source, const Query& query, const Cursor& cursor,
                               const Edge& from, std::optional<std::int64_t> limit) {
  Query candidates = between(query, cursor, limit ? from : Edge{from.value, true}, {});
  candidates.limit = limit;
  const auto bounds = source.bounds(candidates, cursor);
  return bounds ? std::optional(bounds->max) : std::nullopt;
}

Value step_end(const Value& from, const Step& step, const Value& stop) {
  const auto end = plus(from, step);
  return end && compare(*end, stop) < 0 ? *end : stop;
}

bool has_row(Source& source, Query query) {
  query.columns = {source.capabilities().takes_sql ? "1 AS one" : source.columns().at(0).name};
  query.limit = 1;
  const auto rows = source.read(query, typed(source.schema(query)));
  bool found = false;
  while (const Batch batch = rows->next()) found = found || batch->num_rows() > 0;
  return found;
}

void check_not_in_future(const Value& mark, const std::string& cursor, const Context& context) {
  if (!is_temporal(mark.kind())) return;
  // A time without a zone may be local, and clocks differ a little.
  const std::int64_t slack_seconds = mark.kind() == ValueKind::kTimestampTz ? 300 : 15 * 3600;
  if (Instant::parse(mark.text()).seconds > Instant::now().seconds + slack_seconds) {
    context.warn(
        fmt::format("the mark of {}, {}, is in the future: rows with an earlier time will not be "
                    "read. Mend the row that holds it, then set the mark back.",
                    cursor, mark.text()));
  }
}

}  // namespace floodmark
