#include "read/partitions.h"

#include <cmath>

#include "base/failure.h"
#include "data/number_text.h"
#include "data/prefetch.h"
#include "data/value_order.h"
#include "read/windows.h"

namespace floodmark {
namespace {

constexpr std::size_t kMaxSessions = 8;

// Cuts need only be in order, not exact.
Value cut(const Value& lower, const Value& upper, long double share) {
  const ValueKind kind = lower.kind();
  const auto number = [kind](const Value& value) -> long double {
    return is_temporal(kind) ? static_cast<long double>(Instant::parse(value.text()).seconds)
                             : std::stold(value.text());
  };
  const long double place = std::lerp(number(lower), number(upper), share);
  if (is_temporal(kind)) return latest_value_at({static_cast<std::int64_t>(place)}, kind);
  return kind == ValueKind::kInteger ? Value(static_cast<std::int64_t>(place))
                                     : Value::parse(kind, float_text(static_cast<double>(place)));
}

std::vector<Query> by_range(Source& source, const Query& query, const Partitioning& partitioning) {
  const Cursor column = source.cursor(partitioning.column);
  if (column.guessed) return {query};
  if (column.kind == ValueKind::kText)
    refuse("{} is text, which cannot be cut into ranges. Partition it by hash.", column.expression);
  if (!is_numeric(column.kind) && !is_temporal(column.kind))
    refuse("{} cannot be cut into ranges. Partition by a number or a time.", column.expression);
  std::optional<Value> lower = partitioning.lower;
  std::optional<Value> upper = partitioning.upper;
  if (!lower || !upper) {
    const auto bounds = source.bounds(between(query, column, {}, {}), column);
    if (!bounds) return {query};
    lower = lower.value_or(bounds->min);
    upper = upper.value_or(bounds->max);
  }
  Value low = parse_option("the lower bound", column.kind, lower->text());
  Value high = parse_option("the upper bound", column.kind, upper->text());
  if (compare(low, high) > 0) std::swap(low, high);
  std::vector<Query> queries;
  Edge start;
  for (int i = 1; i <= partitioning.count; ++i) {
    const Edge stop = i < partitioning.count
                          ? above(cut(low, high, static_cast<long double>(i) / partitioning.count))
                          : Edge{};
    queries.push_back(query.with({column, Window{column.expression, start, stop}, i == 1}));
    start = {stop.value};
  }
  return queries;
}

struct Backlog {
  std::vector<Query> queries;
  std::atomic<std::size_t> taken = 0;
};

// Reads queries from the backlog, one after another, until none is left.
class Worker : public BatchStream {
 public:
  Worker(ReadSnapshot& snapshot, std::unique_ptr<ReadSnapshot> fork,
         std::shared_ptr<Backlog> backlog, WireSchema columns)
      : fork_(std::move(fork)),
        snapshot_(fork_ ? *fork_ : snapshot),
        backlog_(std::move(backlog)),
        columns_(std::move(columns)) {}

  Batch next() override {
    while (true) {
      if (Batch batch = current_.next()) return batch;
      const std::size_t index = backlog_->taken++;
      if (index >= backlog_->queries.size()) return nullptr;
      current_.set(snapshot_.read(backlog_->queries[index], columns_));
    }
  }

  void interrupt() override { current_.interrupt(); }

 private:
  std::unique_ptr<ReadSnapshot> fork_;
  ReadSnapshot& snapshot_;
  std::shared_ptr<Backlog> backlog_;
  WireSchema columns_;
  CurrentStream current_;
};

}  // namespace

std::vector<Query> partition(Source& source, const Query& query, const Partitioning& partitioning) {
  if (partitioning.count < 1 || partitioning.column.empty())
    refuse("partitioning needs a column, and a count of 1 or more.");
  if (partitioning.mode == Partitioning::Mode::kRange) return by_range(source, query, partitioning);
  const bool hashed = partitioning.mode == Partitioning::Mode::kHash;
  const Type type = source.schema({.columns = {partitioning.column}}).at(0).type;
  const bool is_whole = type.kind == kInteger || type.kind == kUntyped ||
                        (type.kind == kDecimal && type.size != 0 && type.scale == 0);
  if (!hashed && !is_whole)
    refuse("{} is not an integer, so it cannot be split by modulo. Partition it by hash.",
           partitioning.column);
  std::vector<Query> queries(partitioning.count, query);
  for (int i = 0; i < partitioning.count; ++i)
    queries[i].bucket = {partitioning.column, hashed, i, partitioning.count};
  return queries;
}

std::vector<std::unique_ptr<BatchStream>> read_partitions(ReadSnapshot& snapshot,
                                                          std::vector<Query> queries,
                                                          const WireSchema& columns) {
  const std::size_t sessions = std::min(queries.size(), kMaxSessions);
  const auto backlog = std::make_shared<Backlog>(std::move(queries));
  std::vector<std::unique_ptr<BatchStream>> workers;
  ParallelReads* parallel = sessions > 1 ? snapshot.parallel() : nullptr;
  while (parallel != nullptr && workers.size() < sessions)
    workers.push_back(std::make_unique<Worker>(snapshot, parallel->fork(), backlog, columns));
  if (workers.empty())
    workers.push_back(std::make_unique<Worker>(snapshot, nullptr, backlog, columns));
  return workers;
}

}  // namespace floodmark
