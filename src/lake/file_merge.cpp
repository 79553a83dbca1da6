#include "lake/file_merge.h"

#include "data/number_text.h"
#include "data/prefetch.h"
#include "sql/write/sql_load.h"

namespace floodmark::lake {
namespace {

constexpr std::string_view kFileColumn = "_floodmark_part";

Schema with_file_column(Schema columns) {
  columns.push_back({std::string(kFileColumn), Type::integer(64)});
  return columns;
}

}  // namespace

FileMerge::FileMerge(const TableFormat& format, const std::string& name, const Schema& columns,
                     LoadSpec spec)
    : format_(format),
      columns_(with_file_column(columns)),
      spec_(std::move(spec)),
      table_(format.store()->context(), ErrorKind::kDestination, name, columns_) {
  spec_.start_over = spec_.refuse_drift = spec_.can_sort = false;
  TableInfo info = table_.connection().inspect(table_.name()).value();
  info.columns.back().generated = info.columns.back().is_cleared_by_update = true;
  load_ = prepare_sql_load(table_.connection(), format.store()->context(),
                           {table_.name(), info, {.ignores_case = true}}, spec_);
}

// Judges by the file's statistics. Rows are found by their key, by their cursor, or by both.
bool FileMerge::can_be_touched(const DataFile& file) {
  if (spec_.rule.needs_whole_read() || spec_.rule.remove == WriteRule::Remove::kEverything ||
      spec_.interval || spec_.max_deletes ||
      (spec_.versions && !spec_.versions->truncations.empty()) ||
      (!spec_.cursor && !spec_.identity.empty()))
    return true;
  // Each is a column of the file, and the staged column that is looked up in it.
  std::vector<std::pair<std::string, std::string>> probes;
  if (spec_.rule.one_row_per_key() && !spec_.key.empty())
    probes.emplace_back(spec_.key[0], spec_.key[0]);
  if (!spec_.partial.columns.empty()) probes.emplace_back(spec_.key[0], base_key_column(0));
  if (!spec_.rule.updates() && spec_.cursor)
    probes.emplace_back(spec_.cursor->expression, spec_.cursor->expression);
  const WriteDialect& dialect = table_.connection().dialect();
  Names cases;
  for (const auto& [name, staged] : probes) {
    const Column& column = *std::ranges::find_if(
        columns_, [&](const Column& each) { return format_.traits().names.same(each.name, name); });
    const files::KnownRange range = files::known_range(file.statistics, column);
    const std::string sql = dialect.quote(staged);
    cases.push_back(range.may_hold_null ? sql + " IS NULL" : "false");
    if (range.is_all_null) continue;
    if (!range.least || !range.greatest) return true;
    const Cursor cursor{.type = column.type};
    const std::string greatest = dialect.bound(*range.greatest, cursor);
    cases.push_back(fmt::format(
        "{0} >= {1} AND ({0} <= {2}{3})", sql, dialect.bound(*range.least, cursor), greatest,
        column.type.kind == kText ? fmt::format(" OR starts_with({}, {})", sql, greatest) : ""));
  }
  return !cases.empty() &&
         !table_.connection()
              .query(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1",
                                 dialect.table(dialect.temporary(std::string(kStagingTable))),
                                 any_of(cases)))
              .empty();
}

std::int64_t FileMerge::add_file(const DataFile& file, std::size_t number) {
  DataFile numbered = file;
  numbered.partition[std::string(kFileColumn)] = std::to_string(number);
  Prefetch rows(
      files::read_data_files({numbered}, std::bind_front(&TableFormat::open, &format_), columns_));
  table_.add(rows);
  return table_.connection().count(fmt::format("SELECT COUNT(*) FROM {} WHERE {} = {}",
                                               table_.connection().dialect().table(table_.name()),
                                               kFileColumn, number));
}

RowCounts FileMerge::apply(std::vector<DataFile>& kept, std::vector<DataFile>& removed,
                           bool rewrites_all) {
  CurrentStream no_rows;
  load_->write(no_rows, ReadKind::kNew);        // This ensures that the staging table exists.
  std::map<std::size_t, std::int64_t> changed;  // Maps a file's number to its old row count.
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (rewrites_all || can_be_touched(kept[i])) changed[i] = add_file(kept[i], i);
  }
  const RowCounts counts = load_->apply();

  SqlConnection& connection = table_.connection();
  const std::string table = connection.dialect().table(table_.name());
  Names whole;
  for (const Row& row : connection.query(
           fmt::format("SELECT {0}, COUNT(*) FROM {1} WHERE {0} IS NOT NULL GROUP BY {0}",
                       kFileColumn, table))) {
    const auto number = static_cast<std::size_t>(parse_integer(cell(row, 0)));
    if (rewrites_all || changed.at(number) != parse_integer(cell(row, 1))) continue;
    changed.erase(number);
    whole.push_back(cell(row, 0));
  }
  if (!whole.empty())
    connection.execute(
        fmt::format("DELETE FROM {} WHERE {} IN ({})", table, kFileColumn, join(whole)));
  std::vector<DataFile> files = std::exchange(kept, {});
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto found = changed.find(i);
    (found != changed.end() && (found->second > 0 || rewrites_all) ? removed : kept)
        .push_back(std::move(files[i]));
  }
  return counts;
}

std::unique_ptr<BatchStream> FileMerge::rows_to_write(const Names& order) {
  const WriteDialect& dialect = table_.connection().dialect();
  const Schema columns(table_.columns().begin(), table_.columns().end() - 1);
  return table_.connection().read(
      fmt::format("SELECT {} FROM {}{}", dialect.quote_all(names_of(columns)),
                  dialect.table(table_.name()),
                  order.empty() ? "" : " ORDER BY " + dialect.quote_all(order)),
      typed(columns));
}

}  // namespace floodmark::lake
