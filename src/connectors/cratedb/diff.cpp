#include "connectors/cratedb/diff.h"

#include "connectors/cratedb/types.h"
#include "data/json_value.h"
#include "data/prefetch.h"
#include "sql/write/sql_load.h"
#include "sql/write/table_plan.h"
#include "transform/cast.h"

namespace floodmark::cratedb {
namespace {

constexpr const char* kIdColumn = "_floodmark_id";

Schema with_id(Schema columns) {
  columns.push_back({kIdColumn, type_named("text")});
  return columns;
}

const StoredColumn* stored_column(const Definition& stored, const std::string& name) {
  const auto found = std::ranges::find(stored.info.columns, name, &StoredColumn::name);
  return found != stored.info.columns.end() ? &*found : nullptr;
}

}  // namespace

Diff::Diff(Session& session, TableName table, Schema columns, Names key, LoadSpec spec)
    : session_(session),
      table_(std::move(table)),
      columns_(std::move(columns)),
      key_(std::move(key)),
      spec_(std::move(spec)),
      scratch_(session.context(), ErrorKind::kDestination, table_.name, with_id(columns_)) {
  spec_.start_over = spec_.refuse_drift = spec_.can_sort = false;
  spec_.retyped.clear();
  TableInfo info = duck_.inspect(scratch_.name()).value();
  info.columns.back().generated = info.columns.back().is_cleared_by_update = true;
  load_ = prepare_sql_load(duck_, session.context(),
                           {scratch_.name(), info, {.ignores_case = true}}, spec_);
}

// A column that the load adds is NULL, and one that it widens is read as it is stored.
void Diff::fetch(const Definition& stored, const std::string& condition, const Names& parameters) {
  Schema read;
  Names values;
  for (const auto& [name, type] : columns_) {
    const StoredColumn* held = stored_column(stored, name);
    values.push_back(held != nullptr ? dialect().quote(name) : "NULL");
    read.push_back({name, held != nullptr && type.kind != kBinary ? held->type : type});
  }
  const std::string sql = fmt::format("SELECT {}, _id FROM {}{}", join(values),
                                      dialect().table(table_), where(condition));
  scratch_.add(*cast_rows(session_.read(sql, typed(with_id(read)), parameters), with_id(read),
                          typed(with_id(columns_))));
}

std::string Diff::staged_values(const std::string& name) const {
  const WriteDialect& duck = duck_.dialect();
  const auto select = [&duck](const std::string& column) {
    return fmt::format("SELECT DISTINCT {} AS v FROM {}", duck.quote(column),
                       duck.table(duck.temporary(std::string(kStagingTable))));
  };
  const auto in_key = std::ranges::find(spec_.key, name);
  const bool has_base = !spec_.partial.columns.empty() && in_key != spec_.key.end();
  return select(name) +
         (has_base ? " UNION " + select(base_key_column(in_key - spec_.key.begin())) : "");
}

// Returns the indexed column with the most values. Returns null if one scan would be quicker.
const Column* Diff::probe_among(const Names& names, const Definition& stored) const {
  constexpr std::int64_t kMostValues = 500'000;
  const Column* best = nullptr;
  std::int64_t most = -1;
  for (const std::string& name : names) {
    const Column* column = find_column(columns_, name);
    const StoredColumn* held = stored_column(stored, name);
    if (find_column(spec_.columns, name) == nullptr || held == nullptr ||
        !same_native(held->type, column->type) || column->type.kind == kFloat ||
        column->type.padded || contains(stored.long_texts, name))
      continue;
    if (const std::int64_t count =
            duck_.count(fmt::format("SELECT count(*) FROM ({})", staged_values(name)));
        count > most)
      std::tie(best, most) = std::pair(column, count);
  }
  return most <= kMostValues ? best : nullptr;
}

// CrateDB wants a list of wide numerics in order.
void Diff::fetch_matching(const Column& column, const Definition& stored) {
  constexpr std::int64_t kValuesPerFetch = 5000;
  const std::string name = dialect().quote(column.name);
  const Schema value = {{"v", find_column(scratch_.columns(), column.name)->type}};
  Names lists;
  std::int64_t count = 0;
  bool has_null = false;
  for (const auto rows = duck_.read(staged_values(column.name) + " ORDER BY 1", typed(value));
       const Batch batch = rows->next();) {
    const ColumnView view(*batch->column_data(0));
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      has_null = has_null || view.is_null(row);
      // No stored time is finer than a millisecond.
      if (view.is_null(row) || (column.type.is_timestamp() && view.integer(row) % 1000 != 0))
        continue;
      count++ % kValuesPerFetch == 0 ? void(lists.emplace_back(R"({"v":[)"))
                                     : lists.back().push_back(',');
      append_json_string(lists.back(), sent_text(view, column.type, row));
    }
  }
  if (has_null) fetch(stored, name + " IS NULL");
  for (const std::string& list : lists)
    fetch(stored, fmt::format("{} = ANY({})", name, from_texts(array_parameter(1), column.type)),
          {list + "]}"});
}

void Diff::fetch_touched(const Definition& stored) {
  auto lists = matched_columns(spec_);
  if (!lists) return fetch(stored, "");
  if (!key_.empty() && std::ranges::count(*lists, key_) == 0) lists->push_back(key_);
  std::vector<const Column*> probes;
  for (const Names& names : *lists) probes.push_back(probe_among(names, stored));
  if (std::ranges::count(probes, nullptr) > 0) return fetch(stored, "");
  for (const Column* column : probes) fetch_matching(*column, stored);
  if (probes.size() == 1) return;
  duck_.execute(fmt::format("CREATE TABLE _floodmark_once AS SELECT DISTINCT ON ({}) * FROM {}",
                            kIdColumn, rows_));
  duck_.execute("DELETE FROM " + rows_);
  duck_.execute(fmt::format("INSERT INTO {} FROM _floodmark_once", rows_));
}

void Diff::check_key_is_unique() const {
  if (key_.empty()) return;
  const std::string key = duck_.dialect().quote_all(key_);
  for (const std::string& values : duck_.strings(fmt::format(
           "SELECT concat_ws(', ', {0}) FROM {1} GROUP BY {0} HAVING count(*) > 1 LIMIT 1", key,
           rows_)))
    fail(ErrorKind::kData,
         "table {} would have two rows with its primary key, ({}) = '{}'. Use merge, or load a "
         "table with no key.",
         to_string(table_), join(key_), excerpt(values, 200));
}

RowCounts Diff::apply(const Definition* stored) {
  CurrentStream no_rows;
  load_->write(no_rows, ReadKind::kNew);  // This ensures that the staging table exists.
  if (stored != nullptr) fetch_touched(*stored);
  duck_.execute(fmt::format("CREATE TABLE _floodmark_held AS SELECT {}{}{} FROM {}", kIdColumn,
                            key_.empty() ? "" : ", ", duck_.dialect().quote_all(key_), rows_));
  const RowCounts counts = load_->apply();
  check_key_is_unique();
  return counts;
}

std::unique_ptr<BatchStream> Diff::new_rows() const {
  const Schema columns(scratch_.columns().begin(), scratch_.columns().end() - 1);
  return duck_.read(fmt::format("SELECT {} FROM {} WHERE {} IS NULL",
                                duck_.dialect().quote_all(names_of(columns)), rows_, kIdColumn),
                    typed(columns));
}

std::unique_ptr<BatchStream> Diff::gone_ids() const {
  return duck_.read(fmt::format("SELECT {} FROM _floodmark_held ANTI JOIN {} USING ({})", kIdColumn,
                                rows_, key_.empty() ? kIdColumn : duck_.dialect().quote_all(key_)),
                    typed({scratch_.columns().back()}));
}

}  // namespace floodmark::cratedb
