#include "cluster/split_read.h"

#include "base/failure.h"
#include "connectors/registry.h"
#include "data/cells.h"
#include "data/time_text.h"
#include "data/value_order.h"
#include "plan/job/request.h"
#include "plan/job/selection.h"
#include "read/partitions.h"
#include "read/windows.h"

namespace floodmark {
namespace {

Type in_spark(const Type& type) {
  if (type.is_nested())
    return has_usable_fields(type) ? with_children(type, in_spark) : Type::of(kText);
  if (type.kind == kGeometry) return Type::of(kBinary);
  if (type.is_timestamp()) return Type::of(type.kind);
  if (has_text_layout(type) || type.kind == kUuid || type.kind == kTime || type.kind == kInterval)
    return Type::of(kText);
  return {type.kind, type.size, type.scale};
}

Batch checked_for_infinities(const WireSchema& columns, const Batch& batch) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for_each_part(
        *batch->column_data()[i], columns[i].type,
        [&](const arrow::ArrayData& values, const Type& type) {
          if (!type.is_dated()) return;
          const ColumnView cells(values);
          for (std::int64_t row = 0; row < values.length; ++row) {
            if (!cells.is_null(row) && std::abs(cells.integer(row)) ==
                                           (type.kind == kDate ? kInfiniteDate : kInfiniteTime))
              fail(ErrorKind::kData, "{}",
                   bad_value_in(columns[i].name, BadValue("Spark has no infinite time")));
          }
        });
  }
  return batch;
}

}  // namespace

SplitRead::SplitRead(IngestRequest request, const Context& context) : request_(std::move(request)) {
  const auto connector = make_connector(request_.source_uri, context, "--source-uri");
  request_.source_table = connector->table_for(request_.source_table, "");
  if (request_.source_table.empty()) refuse("--source-table is required.");
  source_ = connector->open_source(relation_of(request_));
  const Selection selection = select_columns(request_, *source_, {}, context);
  // The relation is the request's, since a file source renames its own.
  whole_ = {.uri = request_.source_uri,
            .relation = relation_of(request_),
            .query = selection.query,
            .routes = selection.routes};
  for (const auto& [name, type] : selection.offered)
    whole_.written.push_back({name, in_spark(type)});
  for (ColumnRoute& route : whole_.routes) route.is_key = false;
  if (request_.incremental_key.empty() && (request_.interval_start || request_.interval_end) &&
      !whole_.relation.binds(":interval_start") && !whole_.relation.binds(":interval_end"))
    refuse("an interval needs a cursor. Give --incremental-key.");
}

Names SplitRead::tasks(const Partitioning& partitioning) {
  ReadTask whole = whole_;
  if (!request_.incremental_key.empty()) {
    const Cursor cursor = source_->cursor(request_.incremental_key);
    const auto edge = [&cursor](std::string_view option, const std::optional<std::string>& flag) {
      return flag ? Edge{parse_option(option, cursor.kind, *flag)} : Edge{};
    };
    const Edge start = edge("--interval-start", request_.interval_start);
    const Edge stop = request_.interval_end ? edge("--interval-end", request_.interval_end)
                                            : Edge{next_mark(*source_, whole.query, cursor, start)};
    whole.query = whole.query.with(
        {cursor, stop.value ? std::optional(Window{cursor.expression, start, stop}) : std::nullopt,
         !start.value && !request_.interval_end});
  }
  const std::vector<Query> queries = partitioning.column.empty()
                                         ? std::vector<Query>{}
                                         : partition(*source_, whole.query, partitioning);
  snapshot_ = source_->begin(Completeness::kVisibleRows);
  if (snapshot_->parallel() != nullptr) whole.relation.snapshot = snapshot_->parallel()->share();
  Names tasks;
  for (const ReadTask& part :
       queries.empty() ? by_slices(whole, *snapshot_, static_cast<std::size_t>(partitioning.count))
                       : std::vector<ReadTask>{})
    tasks.push_back(part.text());
  for (const Query& query : queries) {
    whole.query = query;
    tasks.push_back(whole.text());
  }
  if (whole.relation.snapshot.empty()) {
    snapshot_.reset();
    source_.reset();
  }
  return tasks;
}

std::unique_ptr<BatchStream> SplitRead::open(const std::string& task, const Context& context) {
  const ReadTask parsed = ReadTask::parse(task);
  return map_batches(parsed.open(context), std::bind_front(checked_for_infinities, parsed.written));
}

}  // namespace floodmark
