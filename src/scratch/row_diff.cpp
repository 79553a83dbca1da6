#include "scratch/row_diff.h"

#include "base/file.h"
#include "data/cells.h"

namespace floodmark {

RowDiff::RowDiff(const Context& context)
    : folder_(temporary_folder()),
      // Each thread needs memory of its own, so the limit holds only with few of them.
      database_({{"memory_limit", memory_setting(context)},
                 {"threads", "2"},
                 {"preserve_insertion_order", "false"},
                 {"temp_directory", *folder_ / "spill"}},
                ErrorKind::kDestination),
      session_(database_, context, ErrorKind::kDestination,
               "comparing rows in " + folder_->string()) {
  session_.execute(
      "CREATE TEMPORARY TABLE left_rows (k BLOB, content BLOB); CREATE TEMPORARY TABLE right_rows "
      "(k BLOB, content BLOB)");
}

WireSchema RowDiff::columns() { return {{"k", Type::of(kBinary)}, {"content", Type::of(kBinary)}}; }

void RowDiff::add(Side side, BatchStream& rows) {
  const std::string table = side == Side::kLeft ? "left_rows" : "right_rows";
  session_.append("temp", {"main", table}, layout_of(columns()), rows);
}

void RowDiff::visit(
    const std::function<void(std::string_view, std::string_view, std::int64_t)>& visitor) {
  // Two statements keep the grouping and the sort from needing their memory at the same time.
  session_.execute(
      "CREATE TEMPORARY TABLE unequal AS SELECT k, content, CAST(SUM(side) AS BIGINT) AS surplus "
      "FROM (SELECT *, 1 AS side FROM left_rows UNION ALL SELECT *, -1 FROM right_rows) GROUP BY "
      "k, content HAVING surplus <> 0");
  const auto rows = session_.read("SELECT k, content, surplus FROM unequal ORDER BY k");
  while (const Batch batch = rows->next()) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row)
      visitor(views[0].bytes(row), views[1].bytes(row), views[2].integer(row));
  }
}

}  // namespace floodmark
