#include "floodmark/db_reader.h"

#include "base/failure.h"
#include "contract/connector.h"
#include "data/prefetch.h"
#include "read/partitions.h"
#include "read/reading.h"
#include "read/stream_state.h"
#include "read/windows.h"
#include "transform/conversion.h"

namespace floodmark {

// Keeps a Source between reads. It locks, since a stream may end outside its reader's thread.
class IdleSession {
 public:
  std::unique_ptr<Source> exchange(std::unique_ptr<Source> source) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(source_, std::move(source));
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Source> source_;
};

namespace {

void take_given_kind(Cursor& cursor, ValueKind kind) {
  const auto is_exact = [](ValueKind k) {
    return k == ValueKind::kInteger || k == ValueKind::kDecimal;
  };
  const bool parsed = cursor.kind <= ValueKind::kText && kind <= ValueKind::kText &&
                      (cursor.type.kind == kText || cursor.type.kind == kUntyped);
  if (kind != cursor.kind && !parsed && !(is_exact(kind) && is_exact(cursor.kind))) {
    refuse(
        "the mark's type is given as {}, but {} is of type {}. Leave it out, or cast the "
        "expression.",
        to_string(kind), cursor.expression, to_string(cursor.kind));
  }
  cursor.kind = kind;
  cursor.guessed = false;
}

}  // namespace

struct DBReader::Shared {
  std::shared_ptr<Connector> connector;
  ReaderOptions options;
  Relation relation;
  std::weak_ptr<IdleSession> idle;
};

DBReader::DBReader(const Connection& connection, ReaderOptions options) {
  Relation relation = Relation::parse(connection.connector_->table_for(options.source, ""));
  relation.listed = options.columns;
  if (options.hwm) {
    relation.needed = {options.hwm->expression};
    if (options.hwm->name.empty() || options.hwm->expression.empty())
      refuse("an hwm needs a name and an expression.");
    if (options.hwm->value)
      refuse("a reader's hwm takes no value. Save the value to the store instead.");
    if (options.hwm->entity.empty()) options.hwm->entity = options.source;
  }
  shared_ =
      std::make_shared<Shared>(connection.connector_, std::move(options), std::move(relation));
}

std::shared_ptr<void> DBReader::keep_session() const {
  auto idle = std::make_shared<IdleSession>();
  shared_->idle = idle;
  return idle;
}

Reading DBReader::open() const {
  const ReaderOptions& options = shared_->options;
  Reading reading{
      .query = {.columns = options.columns, .where = options.where, .hint = options.hint},
      .hwm = options.hwm};
  if (const auto idle = shared_->idle.lock()) reading.source = idle->exchange(nullptr);
  if (!reading.source) reading.source = shared_->connector->open_source(shared_->relation);
  if (reading.hwm) {
    reading.cursor = reading.source->cursor(reading.hwm->expression);
    if (reading.hwm->kind) take_given_kind(reading.cursor, *reading.hwm->kind);
    reading.hwm->kind = reading.cursor.kind;
  }
  return reading;
}

Stream DBReader::run() const {
  SnapshotStrategy snapshot;
  return run(snapshot);
}

Stream DBReader::run(ReadStrategy& strategy) const {
  const ReaderOptions& options = shared_->options;
  Reading reading = open();
  // A wrong column is refused before the strategy moves. Inferred types come only from the values
  // in the window.
  const bool follows_values = reading.source->info().types_follow_values;
  Query first = reading.query;
  if (follows_values) first.limit = 0;
  Routes routes = routes_of(reading.source->schema(first), options.schema, "schema");
  strategy.narrow(reading, ReadStrategy::Intent::kRead);
  if (follows_values)
    routes = routes_of(reading.source->schema(reading.query), options.schema, "schema");
  Schema columns;
  for (const ColumnRoute& route : routes)
    columns.push_back({route.source.name, route.offered_type()});
  const auto finished = strategy.finished_[shared_] = std::make_shared<std::atomic<bool>>(false);
  std::vector<Query> queries = {reading.query};
  if (options.partitioning)
    queries = partition(*reading.source, reading.query, *options.partitioning);

  auto state = std::make_shared<Stream::State>(std::move(reading.source), columns, finished,
                                               [kept = shared_->idle](auto source) {
                                                 if (const auto idle = kept.lock())
                                                   idle->exchange(std::move(source));
                                               });

  const WireSchema written = typed(columns);
  auto rows = std::make_unique<Prefetch>(
      read_partitions(state->snapshot(), std::move(queries), read_columns(routes, written)));
  state->start(convert(std::move(rows), routes, written));
  return Stream(std::move(state));
}

bool DBReader::has_data() const {
  SnapshotStrategy snapshot;
  return has_data(snapshot);
}

bool DBReader::has_data(ReadStrategy& strategy) const {
  Reading reading = open();
  strategy.narrow(reading, ReadStrategy::Intent::kPeek);
  const bool found = has_row(*reading.source, reading.query);
  // A window with no row needs no read before it is committed.
  if (!found) strategy.finished_.try_emplace(shared_, std::make_shared<std::atomic<bool>>(true));
  if (const auto idle = shared_->idle.lock()) idle->exchange(std::move(reading.source));
  return found;
}

void DBReader::raise_if_no_data() const {
  SnapshotStrategy snapshot;
  raise_if_no_data(snapshot);
}

void DBReader::raise_if_no_data(ReadStrategy& strategy) const {
  if (!has_data(strategy))
    fail(ErrorKind::kData, "{} has no rows to read.", describe(shared_->relation));
}

}  // namespace floodmark
