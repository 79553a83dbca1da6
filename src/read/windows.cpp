#include "read/windows.h"

#include "base/failure.h"
#include "data/time_text.h"
#include "data/value_order.h"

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
  query.columns = {source.info().takes_sql ? "1 AS one" : source.columns().at(0).name};
  query.limit = 1;
  const WireSchema columns = typed(source.schema(query));
  const auto snapshot = source.begin(Completeness::kVisibleRows);
  bool found = false;
  for (const auto rows = snapshot->read(query, columns); const Batch batch = rows->next();)
    found = found || batch->num_rows() > 0;
  snapshot->end();
  return found;
}

std::optional<Value> latest_possible(Source& source, ValueKind kind) {
  // The day after tomorrow is above the present in every format and zone.
  if (kind == ValueKind::kText)
    return Value::parse(kind, date_text(static_cast<std::int32_t>(Instant::now().day() + 2)));
  if (const Fetching* fetching = source.fetching()) return fetching->ceiling(kind);
  if (is_counter(kind)) return std::nullopt;
  OpenTransactions* server = source.transactions();
  const auto clock = server != nullptr ? server->clock() : std::nullopt;
  Instant now = clock ? Instant::from_ticks(clock->micros, kMicrosPerSecond) : Instant::now();
  if (clock && (kind == ValueKind::kDate || kind == ValueKind::kTimestamp))
    now.seconds += std::min<std::int64_t>(clock->utc_offset, 0);
  return latest_value_at(now, kind);
}

void check_not_in_future(const Value& mark, const std::string& cursor) {
  if (!is_temporal(mark.kind())) return;
  // A time without a zone may be local, and clocks differ a little.
  const std::int64_t slack_seconds = mark.kind() == ValueKind::kTimestampTz ? 300 : 15 * 3600;
  if (Instant::parse(mark.text()).seconds <= Instant::now().seconds + slack_seconds) return;
  fail(ErrorKind::kData,
       "the mark of {} would be {}, which is in the future and would hide all earlier rows. Fix "
       "the row that holds it or filter it out, and save an earlier mark if that one is stored.",
       cursor, mark.text());
}

}  // namespace floodmark
