#include "sql/write/written_rows.h"

#include "data/cell_text.h"

namespace floodmark {

Batch WrittenRows::next() {
  const Batch batch = input_.next();
  if (!batch) return nullptr;
  const std::int64_t before = std::exchange(rows_, rows_ + batch->num_rows());
  arrow::ArrayDataVector columns = batch->column_data();
  if (numbered_) {
    ColumnBuilder numbers(Type::integer(64));
    for (std::int64_t row = before + 1; row <= rows_; ++row) numbers.append_fixed(row);
    columns.insert(columns.begin(), numbers.finish());
  }
  if (!valid_from_.empty()) {
    columns.push_back(repeated(columns_.back().type, valid_from_, batch->num_rows()));
    columns.push_back(repeated(columns_.back().type, std::nullopt, batch->num_rows()));
  }
  Batch written =
      arrow::RecordBatch::Make(layout_of(columns_), batch->num_rows(), std::move(columns));
  try {
    if (check_) check_(*written, before);
  } catch (const BadRow& bad) {
    throw bad.with_cells(cells_of(columns_, views_of(*written), bad.row() - before));
  }
  return written;
}

}  // namespace floodmark
