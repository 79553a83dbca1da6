#include "lake/write/file_merge.h"

#include "data/prefetch.h"
#include "lake/scan.h"
#include "sql/write/sql_load.h"
#include "sql/write/table_plan.h"

namespace floodmark::lake {
namespace {

// This column has a file's number in its high bits, and a position in the others.
constexpr std::string_view kPlaceColumn = "_floodmark_part";
constexpr int kPositionBits = 40;

Schema with_place_column(Schema columns) {
  columns.push_back({std::string(kPlaceColumn), Type::integer(64)});
  return columns;
}

// Reads the chosen rows of each file, with their places.
class PlacedRows : public BatchStream {
 public:
  using Choose = std::function<Positions(std::size_t)>;

  // `read` gets the rows chosen, by the file's number.
  PlacedRows(const TableFormat& format, const std::vector<DataFile>& files, const Schema& columns,
             Choose choose, std::map<std::size_t, Positions>& read)
      : format_(format),
        files_(files),
        columns_(columns),
        choose_(std::move(choose)),
        read_(read),
        layout_(layout_of(typed(with_place_column(columns)))) {}

  Batch next() override {
    for (; number_ < files_.size(); ++number_) {
      if (!rows_ && !begin()) continue;
      if (const Batch batch = rows_->next()) return placed(*batch);
      rows_.reset();
    }
    return nullptr;
  }

 private:
  bool begin() {
    Positions chosen = choose_(number_);
    if (chosen.empty()) return false;
    rows_ =
        scan(format_, {files_[number_]}, columns_, [chosen](const DataFile&) { return chosen; });
    read_[number_] = std::move(chosen);
    next_position_ = 0;
    return true;
  }

  Batch placed(const arrow::RecordBatch& batch) {
    ColumnBuilder places(Type::integer(64));
    for (const std::int64_t row : read_.at(number_).some(next_position_, batch.num_rows())) {
      places.append_fixed((static_cast<std::int64_t>(number_) << kPositionBits) | row);
      next_position_ = row + 1;
    }
    arrow::ArrayDataVector arrays = batch.column_data();
    arrays.push_back(places.finish());
    return arrow::RecordBatch::Make(layout_, batch.num_rows(), std::move(arrays));
  }

  const TableFormat& format_;
  const std::vector<DataFile>& files_;
  Schema columns_;
  Choose choose_;
  std::map<std::size_t, Positions>& read_;
  std::shared_ptr<arrow::Schema> layout_;
  std::size_t number_ = 0;
  std::int64_t next_position_ = 0;
  std::unique_ptr<BatchStream> rows_;
};

// Finds the files whose ranges hold one of some values, which it is given in ascending order.
class RangeSweep {
 public:
  RangeSweep(std::vector<files::KnownRange> ranges, std::set<std::size_t>& found)
      : ranges_(std::move(ranges)), found_(found) {
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      if (!ranges_[i].is_all_null) waiting_.push_back(i);
    }
    std::ranges::sort(waiting_, std::greater(), [this](std::size_t i) { return ranges_[i].least; });
  }

  bool is_done() const { return waiting_.empty(); }

  // A range holds some value only if it holds the first that is not below it.
  void add(const files::Bound& value) {
    for (; !waiting_.empty() && ranges_[waiting_.back()].least <= value; waiting_.pop_back()) {
      const auto& greatest = ranges_[waiting_.back()].greatest;
      const auto* text = std::get_if<std::string>(&value);
      if (!greatest || value <= *greatest ||
          (text != nullptr && text->starts_with(std::get<std::string>(*greatest))))
        found_.insert(waiting_.back());
    }
  }

  void add_null() {
    for (std::size_t i = 0; !has_null_ && i < ranges_.size(); ++i) {
      if (ranges_[i].may_hold_null) found_.insert(i);
    }
    has_null_ = true;
  }

 private:
  std::vector<files::KnownRange> ranges_;
  std::set<std::size_t>& found_;
  std::vector<std::size_t> waiting_;
  bool has_null_ = false;
};

}  // namespace

Schema columns_named(const Names& names, const Schema& columns, const NameRules& rules) {
  Schema found;
  for (const std::string& name : names)
    found.push_back(*std::ranges::find_if(
        columns, [&](const Column& each) { return rules.same(each.name, name); }));
  return found;
}

FileMerge::FileMerge(const TableFormat& format, const std::string& name, const Schema& columns,
                     LoadSpec spec)
    : format_(format),
      columns_(columns),
      spec_(std::move(spec)),
      table_(format.context(), ErrorKind::kDestination, name, with_place_column(columns)) {
  spec_.start_over = spec_.refuse_drift = spec_.can_sort = false;
  TableInfo info = table_.connection().inspect(table_.name()).value();
  info.columns.back().generated = info.columns.back().is_cleared_by_update = true;
  load_ = prepare_sql_load(table_.connection(), format.context(),
                           {table_.name(), info, {.ignores_case = true}}, spec_);
}

FileMerge::Probe FileMerge::probe(const Names& names, bool has_base_key,
                                  const std::vector<DataFile>& files, const Schema& stored) {
  const Schema key = columns_named(names, columns_, format_.traits().names);
  Probe probe{KeyFilter(key)};
  const Schema& used = probe.filter.columns();
  std::vector<files::KnownRange> ranges(files.size());
  const Column* before = used.empty() ? nullptr : find_column(stored, used[0].name);
  const bool has_bounds = before != nullptr && files::has_bounds(before->type) &&
                          before->type.kind == used[0].type.kind;
  for (std::size_t i = 0; i < files.size(); ++i)
    has_bounds ? void(ranges[i] = format_.known_range(files[i], *before))
               : void(probe.files.insert(i));
  if (used.empty()) return probe;

  const WriteDialect& dialect = table_.connection().dialect();
  const auto select = [&](const Names& staged) {
    return fmt::format("SELECT {} FROM {}", dialect.quote_all(staged),
                       dialect.table(dialect.temporary(std::string(kStagingTable))));
  };
  std::string sql = select(names_of(used));
  if (has_base_key) {
    Names base;
    for (const Column& column : used)
      base.push_back(base_key_column(find_column(key, column.name) - key.data()));
    sql += " UNION ALL " + select(base);
  }
  Schema read = columns_named(names_of(used), table_.columns(), {});
  for (std::size_t i = 0; i < read.size(); ++i) read[i].name = fmt::format("k{}", i);
  RangeSweep sweep(std::move(ranges), probe.files);
  for (const auto rows = table_.connection().read(
           fmt::format("SELECT * FROM ({}) AS staged({}){}", sql, join(names_of(read)),
                       has_bounds ? " ORDER BY 1" : ""),
           typed(read));
       const Batch batch = rows->next();) {
    const std::vector<ColumnView> views = views_of(*batch);
    probe.filter.add(views, batch->num_rows());
    for (std::int64_t row = 0; has_bounds && row < batch->num_rows(); ++row) {
      if (views[0].is_null(row)) {
        sweep.add_null();
      } else if (!sweep.is_done()) {
        sweep.add(files::bound_at(views[0], used[0].type, row));
      }
    }
  }
  return probe;
}

// Rows are found by their key, by their cursor, or by both. Returns nullopt if any row can be
// touched.
std::optional<std::vector<FileMerge::Probe>> FileMerge::probes(const std::vector<DataFile>& files,
                                                               const Schema& stored) {
  const auto lists = matched_columns(spec_);
  if (files.empty() || !lists) return std::nullopt;
  std::vector<Probe> found;
  for (const Names& names : *lists)
    found.push_back(
        probe(names, names == spec_.key && !spec_.partial.columns.empty(), files, stored));
  return found;
}

FileMerge::Outcome FileMerge::apply(const std::vector<DataFile>& files, const Schema& stored) {
  CurrentStream no_rows;
  load_->write(no_rows, ReadKind::kNew);  // This ensures that the staging table exists.
  const auto searches = probes(files, stored);
  const auto choose = [&](std::size_t number) {
    if (!searches) return live_positions(format_, files[number]);
    Positions chosen;
    for (const Probe& search : *searches) {
      if (search.files.contains(number)) chosen |= search.filter.find(format_, files[number]);
    }
    return chosen;
  };
  Outcome outcome;
  {
    Prefetch rows(std::make_unique<PlacedRows>(format_, files, columns_, choose, outcome.gone));
    table_.add(rows);
  }
  outcome.counts = load_->apply();

  SqlConnection& connection = table_.connection();
  for (const auto rows =
           connection.read(fmt::format("SELECT {0} FROM {1} WHERE {0} IS NOT NULL", kPlaceColumn,
                                       connection.dialect().table(table_.name())),
                           typed({table_.columns().back()}));
       const Batch batch = rows->next();) {
    const ColumnView places(*batch->column_data(0));
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      const std::int64_t place = places.integer(row);
      outcome.gone.at(place >> kPositionBits)
          .remove(place & ((std::int64_t{1} << kPositionBits) - 1));
    }
  }
  std::erase_if(outcome.gone, [](const auto& file) { return file.second.empty(); });
  return outcome;
}

std::unique_ptr<BatchStream> FileMerge::new_rows() {
  const WriteDialect& dialect = table_.connection().dialect();
  const Schema columns(table_.columns().begin(), table_.columns().end() - 1);
  return table_.connection().read(
      fmt::format("SELECT {} FROM {} WHERE {} IS NULL", dialect.quote_all(names_of(columns)),
                  dialect.table(table_.name()), kPlaceColumn),
      typed(columns));
}

}  // namespace floodmark::lake
