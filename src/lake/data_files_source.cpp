#include "lake/data_files_source.h"

#include "base/sql_tokens.h"
#include "data/prefetch.h"
#include "lake/scan.h"
#include "read/inferred_uses.h"
#include "transform/cast.h"

namespace floodmark::lake {
namespace {

class FirstRows : public BatchStream {
 public:
  FirstRows(std::unique_ptr<BatchStream> input, std::int64_t limit)
      : input_(std::move(input)), left_(limit) {}

  Batch next() override {
    Batch batch = left_ > 0 ? input_->next() : nullptr;
    if (batch && batch->num_rows() > left_) batch = batch->Slice(0, left_);
    if (batch) left_ -= batch->num_rows();
    return batch;
  }

  void interrupt() override { input_->interrupt(); }

 private:
  std::unique_ptr<BatchStream> input_;
  std::int64_t left_;
};

// Gives a flaw the name under which its column is read.
BadRow as_read(const BadRow& flaw, std::int64_t row, const Names& origins, const WireSchema& read) {
  const auto origin = std::ranges::find(origins, flaw.column());
  return {origin != origins.end() ? read[origin - origins.begin()].name : flaw.column(), row,
          flaw.cause()};
}

// The batch's last column holds the rows' numbers.
Batch without_rows(const Batch& batch, const std::set<std::int64_t>& numbers) {
  const ColumnView ids(*batch->column_data().back());
  arrow::RecordBatchVector kept;
  std::int64_t next = 0;
  for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
    if (!numbers.contains(ids.integer(row))) continue;
    kept.push_back(batch->Slice(next, row - next));
    next = row + 1;
  }
  kept.push_back(batch->Slice(next));
  return next == 0 ? batch : concatenated(kept);
}

class LakeSource : public DataFilesSource {
 public:
  explicit LakeSource(std::shared_ptr<TableFormat> format)
      : DataFilesSource(format->context(), format->location(), format->table_name()),
        format_(std::move(format)),
        table_(format_->load(Access::kRead)) {
    if (table_.version < 0) fail(ErrorKind::kSource, "there is no table at {}.", format_->title());
  }

  const Schema& columns() const override { return table_.columns; }

 private:
  std::size_t file_count() const override { return table_.files.size(); }
  std::unique_ptr<BatchStream> read_files(const Schema& wanted,
                                          files::FlawHandler /*on_flaws*/) override {
    return scan(*format_, table_.files, wanted);
  }

  std::shared_ptr<TableFormat> format_;
  Snapshot table_;
};

}  // namespace

DataFilesSource::DataFilesSource(Context context, std::string location, const TableName& name)
    : Source({.location = std::move(location),
              .relation = {.table = name},
              .names_follow_rows = true}),
      context_(std::move(context)) {}

// Returns the column that each select item names, perhaps with an alias, or else null.
std::vector<const Column*> DataFilesSource::origins(const Query& query) const {
  std::vector<const Column*> found;
  if (query.columns.empty()) {
    for (const Column& column : columns()) found.push_back(&column);
    return found;
  }
  for (const std::string& item : expanded(query.columns, columns()))
    found.push_back(find_column(columns(), origin_of(item, columns())));
  return found;
}

bool DataFilesSource::is_plain(const Query& query) const {
  if (!query.where.empty() || !query.scope.empty() || !query.ranges.empty() ||
      !query.alternatives.empty() || query.bucket)
    return false;
  const std::vector<const Column*> read = origins(query);
  const std::set<const Column*> distinct(read.begin(), read.end());
  return distinct.size() == read.size() && !distinct.contains(nullptr);
}

void DataFilesSource::forget_rows() {
  scratch_.reset();
  engine_.reset();
  is_filled_ = false;
  flaws_.clear();
  rejected_unset_.reset();
}

// The scratch table gets NULL for a bad value, and its row is rejected if a load reads it.
files::FlawHandler DataFilesSource::flaw_recorder() {
  if (!rejects_bad_rows_) return {};
  return [this, first = std::int64_t{0}](const Batch& batch, const Flaws& flaws) mutable {
    for (const BadRow& flaw : flaws) flaws_.emplace(first + flaw.row(), flaw);
    if (std::ssize(flaws_) > kMostRejects) throw BadRow(flaws_.begin()->second);
    first += batch->num_rows();
    return batch;
  };
}

Source& DataFilesSource::engine(bool filled) {
  if (!engine_)
    engine_ = scratch_.emplace(context_, ErrorKind::kSource, info_.relation.table.name, columns())
                  .to_source();
  if (filled && !is_filled_) {
    // The scratch table has no room for an SRID, which the column's type gives back.
    Schema read = columns();
    for (Column& column : read) {
      if (column.type.kind == kGeometry && column.type.size > 0) column.type = Type::of(kBinary);
    }
    Prefetch rows(cast_rows(nanoseconds_.cut(read_files(read, flaw_recorder()), read), read,
                            typed(scratch_.value().columns())));
    scratch_.value().add(rows);
    is_filled_ = true;
  }
  return *engine_;
}

Cursor DataFilesSource::cursor(const std::string& expression) {
  Cursor cursor = engine(false).cursor(expression);
  const Column* column = find_column(columns(), expression);
  cursor.guessed = column != nullptr && column->type.kind == kUntyped;
  cursor.type.inferred = column != nullptr && column->type.inferred;
  return cursor;
}

std::optional<Bounds> DataFilesSource::bounds(const Query& query, const Cursor& cursor) {
  Source& filled = engine(true);
  return filled.bounds(respecting_uses(query, true), cursor);
}

// Returns SQL for a column's values, read again as another type than the scratch table has.
std::string DataFilesSource::second_reading(const Column& reading) {
  ScratchTable& scratch = scratch_.value();
  if (!scratch.has_reading(reading)) {
    Prefetch rows(read_files({reading}, flaw_recorder()));
    scratch.add_reading(reading, rows);
  }
  return scratch.select_reading(reading);
}

// Applies with_types_from_usage() to the query. Unless `is_run`, only its names and types matter.
Query DataFilesSource::respecting_uses(Query query, bool is_run) {
  const auto as_written = [&](const Column& column) {
    return is_run ? second_reading({column.name, Type::of(kText)})
                  : fmt::format("CAST({} AS VARCHAR)", info_.quote(column.name));
  };
  query.where = with_types_from_usage(query.where, columns(), as_written);
  for (std::string& item : query.columns) {
    if (item == "*" || !origin_of(item, columns()).empty()) continue;
    // An item with no name of its own is named by its text, which must then stay.
    if (is_run || contains(lower(item), " as "))
      item = with_types_from_usage(item, columns(), as_written);
  }
  return query;
}

// A column keeps its own type, whichever way it is read.
Schema DataFilesSource::schema(const Query& query) {
  const std::vector<const Column*> read = origins(query);
  if (!is_plain(query)) {
    Source& empty = engine(false);
    Schema result = empty.schema(respecting_uses(query, false));
    for (std::size_t i = 0; i < result.size() && result.size() == read.size(); ++i) {
      if (read[i] != nullptr) result[i].type = read[i]->type;
    }
    return result;
  }
  const Names items = expanded(query.columns, columns());
  Schema result;
  for (std::size_t i = 0; i < read.size(); ++i) {
    const std::vector<Token> tokens =
        items[i] == read[i]->name ? std::vector<Token>{} : tokenize(items[i]);
    result.push_back({tokens.size() > 1 ? tokens.back().unquoted() : read[i]->name, read[i]->type});
  }
  return result;
}

// The query compares a column as its inferred type, which loses the original text. So a column that
// is wanted as another kind is read again into a second table, and found by row position.
Query DataFilesSource::with_second_readings(Query query, const WireSchema& wanted) {
  engine(true);
  const std::vector<const Column*> read = origins(query);
  query = respecting_uses(std::move(query), true);
  query.columns = expanded(query.columns, columns());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const Column* column = read.at(i);
    if (column == nullptr || !column->type.inferred) continue;
    const Column reading{column->name, wanted[i].carried_type()};
    const bool is_as_written =
        reading.type.kind == kText && has_text_layout(column->type) && !column->type.is_number();
    if (reading.type.kind == column->type.kind || is_as_written) continue;
    query.columns[i] = second_reading(reading) + " AS " + info_.quote(wanted[i].name);
  }
  return query;
}

// `origins` are the files' names for the columns.
std::unique_ptr<BatchStream> DataFilesSource::read_scratch(Query query, const Schema& result,
                                                           const WireSchema& columns,
                                                           const Names& origins) {
  SqlConnection& scratch = scratch_.value().connection();
  BadRowSink* sink = sink_of(columns);
  if (flaws_.empty() || sink == nullptr)
    return scratch.read(engine(true).explain(query), typed(result));
  // A filter could drop such a row unseen.
  for (const auto& [row, flaw] : flaws_) {
    if (contains(lower(query.where), lower(flaw.column())) ||
        std::ranges::count(query.scope, flaw.column(),
                           [](const Comparison& term) { return term.column.expression; }) > 0)
      throw BadRow(flaw.column(), row, flaw.cause());
  }
  const std::string row_id = scratch.dialect().row_id("", this->columns()).substr(1);
  query.columns.push_back(row_id + " AS _floodmark_row");
  WireSchema given = typed(result);
  for (std::size_t i = 0; i < given.size(); ++i) given[i].name = columns[i].name;
  // A bad cursor is NULL here, and so perhaps in no read of the load.
  if (!query.ranges.empty() && !rejected_unset_) {
    Query unset = query;
    unset.ranges = {{query.ranges[0].cursor, std::nullopt, true}};
    unset.without.reset();
    std::set<std::int64_t> taken;
    for (const auto rows = read_unflawed(unset, given, origins, *sink, &taken); rows->next();) {
    }
    rejected_unset_ = std::move(taken);
  }
  return read_unflawed(query, given, origins, *sink, nullptr);
}

// The query's last column is the row's number. Those of the sink's rows are added to any `taken`.
std::unique_ptr<BatchStream> DataFilesSource::read_unflawed(const Query& query,
                                                            const WireSchema& given,
                                                            const Names& origins, BadRowSink& sink,
                                                            std::set<std::int64_t>* taken) {
  auto rows = scratch_.value().connection().read(engine(true).explain(query),
                                                 typed(engine(true).schema(query)));
  return map_batches(std::move(rows), [this, given, origins, &sink, taken](const Batch& whole) {
    const Batch batch = rejected_unset_ ? without_rows(whole, *rejected_unset_) : whole;
    const ColumnView ids(*batch->column_data().back());
    Flaws flaws;
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      for (auto [flaw, end] = flaws_.equal_range(ids.integer(row)); flaw != end; ++flaw) {
        flaws.push_back(as_read(flaw->second, row, origins, given));
        if (taken != nullptr) taken->insert(flaw->first);
      }
    }
    return without_flaws(unwrap(batch->RemoveColumn(batch->num_columns() - 1)), given, flaws, sink);
  });
}

std::unique_ptr<BatchStream> DataFilesSource::read(const Query& query, const WireSchema& columns) {
  if (!is_plain(query)) {
    const Query exact = with_second_readings(query, columns);
    const Schema result = engine(true).schema(exact);
    nanoseconds_.check(expanded(query.columns, this->columns()), this->columns(), result);
    Names names;
    for (const Column* column : origins(query))
      names.push_back(column != nullptr ? column->name : "");
    return cast_rows(read_scratch(exact, result, columns, names), result, columns);
  }
  const std::vector<const Column*> read = origins(query);
  Schema wanted;
  for (const WireColumn& column : columns) {
    wanted.push_back(
        {read.at(wanted.size())->name, column.type.inferred ? column.carried_type() : column.type});
  }
  files::FlawHandler on_flaws;
  if (BadRowSink* sink = sink_of(columns)) {
    WireSchema given = typed(wanted);
    for (std::size_t i = 0; i < given.size(); ++i) given[i].name = columns[i].name;
    on_flaws = [given, names = names_of(wanted), sink](const Batch& batch, Flaws flaws) {
      for (BadRow& flaw : flaws) flaw = as_read(flaw, flaw.row(), names, given);
      return without_flaws(batch, given, std::move(flaws), *sink);
    };
  } else if (rejects_bad_rows_) {
    on_flaws = [](const Batch& batch, const Flaws& /*flaws*/) { return batch; };  // It is a trial.
  }
  return cast_rows(
      std::make_unique<FirstRows>(read_files(wanted, on_flaws), query.limit.value_or(INT64_MAX)),
      wanted, columns);
}

std::string DataFilesSource::explain(const Query& query) const {
  const std::string files =
      fmt::format("{} file{} of {}", file_count(), file_count() == 1 ? "" : "s", info_.location);
  return is_plain(query) || !engine_ ? files
                                     : fmt::format("{}, then {}", files, engine_->explain(query));
}

std::unique_ptr<Source> open_lake_source(std::shared_ptr<TableFormat> format) {
  return std::make_unique<LakeSource>(std::move(format));
}

}  // namespace floodmark::lake
