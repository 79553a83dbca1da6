#include "scratch/duckdb/divisions.h"

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::duckdb {
namespace {

// DuckDB holds this many rows at once, whatever their size.
constexpr std::int64_t kVectorRows = 2048;
constexpr std::int64_t kLargestVectorBytes = std::int64_t{64} << 20;
constexpr std::int64_t kPartBytes = std::int64_t{16} << 20;
constexpr std::int64_t kMostPartsOfVector = 16;  // Each may read all of it.

// Statistics give the longest string of a column, or of each of its fields.
constexpr std::string_view kLongest =
    "COALESCE(list_sum(CAST(regexp_extract_all({}, 'Max String Length: ([0-9]{{1,10}})', 1) AS "
    "BIGINT[])), 0)";

// Long strings that are not compressed have blocks of their own, which show their true size.
constexpr std::string_view kRowGroups = R"sql(
SELECT CAST(MIN(rows) FILTER (is_whole) AS BIGINT), CAST(SUM(bytes) AS BIGINT) FROM (
  SELECT row_group_id, regexp_full_match(column_path, '.[0-9]+(, 0)?.') AS is_whole, SUM(count) AS rows,
    SUM(CASE WHEN compression = 'Uncompressed' AND persistent
      THEN least(count * {0}, (len(additional_block_ids) + 1) * 262144) ELSE count * {0} END) AS bytes
  FROM pragma_storage_info({1}) GROUP BY row_group_id, column_path)
GROUP BY row_group_id ORDER BY row_group_id)sql";

// The ranges leave out no value, so the result is right whatever the bounds are. NULL sorts last.
Names ranges_between(const std::string& column, const Names& bounds) {
  Names ranges;
  for (std::size_t i = 0; i < bounds.size(); ++i)
    ranges.push_back(all_of({i == 0 ? "" : fmt::format("{} >= {}", column, bounds[i - 1]),
                             fmt::format("{} < {}", column, bounds[i])}));
  if (!bounds.empty())
    ranges.push_back(fmt::format("({0} >= {1} OR {0} IS NULL)", column, bounds.back()));
  return ranges;
}

// This asks the table's own statistics, which costs much less than asking each segment's.
bool may_have_huge_rows(DuckSession& session, const std::string& table, const TableInfo& info) {
  Names statistics;
  for (const StoredColumn& column : info.columns) {
    if (equal_ignoring_case(column.name, "rowid")) return false;
    const Type& type = column.type;
    if (!column.generated && (has_text_layout(type) || type.kind == kBinary || type.is_nested()))
      statistics.push_back(fmt::format("stats(t.{})", enclose(column.name, '"')));
  }
  if (statistics.empty()) return false;
  // The filter passes no row, so no value is read. But the planner cannot tell, and keeps the
  // statistics.
  return session.execute(fmt::format("SELECT CAST({} AS BIGINT) FROM (SELECT 1) LEFT JOIN (FROM {} "
                                     "WHERE rowid < 2048 AND hash(rowid) = 1) AS t ON true",
                                     fmt::format(kLongest, "concat(" + join(statistics) + ")"),
                                     table)) > kLargestVectorBytes / kVectorRows;
}

}  // namespace

SmallParts small_parts(DuckSession& session, const std::string& table, const TableInfo& info) {
  // pragma_storage_info() cannot name a table that has a quote in its name.
  if (info.is_view || contains(table, "\"\"") || !may_have_huge_rows(session, table, info))
    return {};
  Names bounds;
  std::int64_t first = 0;
  std::int64_t largest = 0;
  for (const Row& group : session.query(
           fmt::format(kRowGroups, fmt::format(kLongest, "stats"), enclose(table, '\'')))) {
    const std::int64_t rows = std::max<std::int64_t>(parse_integer(cell(group, 0)), 1);
    const std::int64_t bytes = parse_integer(cell(group, 1));
    const std::int64_t vector_rows = std::min(rows, kVectorRows);
    if (bytes / rows * vector_rows > kLargestVectorBytes) {
      largest = std::max(largest, bytes / rows * vector_rows);
      const std::int64_t step = std::max(
          {kPartBytes / (bytes / rows), vector_rows / kMostPartsOfVector, std::int64_t{1}});
      for (std::int64_t at = 0; at < rows; at += step) bounds.push_back(std::to_string(first + at));
      bounds.push_back(std::to_string(first + rows));
    }
    first += rows;
  }
  return {ranges_between("rowid", bounds), largest};
}

// The number of ranges is fixed, since each may have to scan the whole table.
Names sorted_ranges(DuckSession& session, const std::string& table, const std::string& key) {
  Names bounds;
  for (const Row& row : session.query(fmt::format(
           "SELECT DISTINCT CAST(bound AS VARCHAR), bound FROM (SELECT unnest(quantile_disc({0}, "
           "[0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875])) AS bound FROM {1} WHERE hash({0}) % "
           "1024 = 0 HAVING COUNT({0}) > 256) ORDER BY bound",
           key, table)))
    bounds.push_back(cell(row, 0));
  return ranges_between(key, bounds);
}

}  // namespace floodmark::duckdb
