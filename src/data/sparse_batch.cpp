#include "data/sparse_batch.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/memory_pool.h>
#include <arrow/util/byte_size.h>

namespace floodmark {

std::int64_t max_batch_rows(std::size_t columns) {
  constexpr std::size_t kMaxCells = std::size_t{1} << 20;
  return static_cast<std::int64_t>(
      std::clamp<std::size_t>(kMaxCells / std::max<std::size_t>(columns, 1), 1, kBatchRows));
}

std::int64_t columnar_bytes(const arrow::RecordBatch& batch) {
  std::int64_t bytes = 0;
  for (const auto& values : batch.column_data()) {
    const std::int64_t nulls = values->GetNullCount();
    const std::int64_t present = values->length - nulls;
    bytes += 2 * nulls;
    if (const int bits = values->type->bit_width(); bits > 0) {
      bytes += present * bits / 8;
    } else if (!values->child_data.empty()) {
      bytes += arrow::util::ReferencedBufferSize(*values).ValueOr(0);
    } else if (present > 0) {
      const auto* offsets = values->GetValues<std::int32_t>(1);
      bytes += 4 * present + offsets[values->length] - offsets[0];
    }
  }
  return bytes;
}

SparseBatchBuilder::SparseBatchBuilder(WireSchema schema)
    : schema_(std::move(schema)), layout_(layout_of(schema_)) {
  columns_.reserve(schema_.size());
  for (const WireColumn& column : schema_)
    columns_.push_back({ColumnBuilder(column.carried_type())});
}

void SparseBatchBuilder::count_last_value() {
  if (last_ != nullptr) bytes_ += std::exchange(last_, nullptr)->bytes();
}

ColumnBuilder& SparseBatchBuilder::column(std::size_t index) {
  count_last_value();
  auto& [values, rows] = columns_[index];
  for (; rows < rows_; ++rows) values.append_null();
  ++rows;
  bytes_ -= values.bytes();
  last_ = &values;
  return values;
}

void SparseBatchBuilder::reject(std::size_t index, const BadValue& cause) {
  if (sink_of(schema_) != nullptr) {
    flaws_.emplace_back(schema_[index].name, rows_, cause);
  } else if (!rejected_) {
    rejected_.emplace(schema_[index].name, rows_before_ + rows_, cause);
  }
  columns_[index].values.truncate(static_cast<std::size_t>(rows_));
  columns_[index].values.append_null();
}

void SparseBatchBuilder::end_row() {
  count_last_value();
  ++rows_;
  if (!rejected_) return;
  const Batch batch = finish();
  throw rejected_.value().with_cells(cells_of(schema_, views_of(*batch), batch->num_rows() - 1));
}

// Each batch costs something for each column, so a wide one is given more room.
bool SparseBatchBuilder::full() const {
  constexpr std::int64_t kBytesPerColumn = 1024;
  return rows_ >= max_batch_rows(columns_.size()) ||
         bytes_ >= std::max(kBatchBytes, std::ssize(columns_) * kBytesPerColumn);
}

Batch SparseBatchBuilder::finish() {
  if (rows_ == 0) return nullptr;
  std::map<std::string_view, std::shared_ptr<arrow::ArrayData>> nulls;
  arrow::ArrayDataVector arrays;
  for (auto& [values, rows] : columns_) {
    if (rows > 0) {
      for (; rows < rows_; ++rows) values.append_null();
      arrays.push_back(values.finish());
      rows = 0;
      continue;
    }
    const auto& layout = layout_->field(static_cast<int>(arrays.size()))->type();
    auto& shared = nulls[layout->fingerprint()];
    if (!shared)
      shared = unwrap(arrow::MakeArrayOfNull(layout, rows_, arrow::system_memory_pool()))->data();
    arrays.push_back(shared);
  }
  bytes_ = 0;
  rows_before_ += rows_;
  Batch batch = arrow::RecordBatch::Make(layout_, std::exchange(rows_, 0), std::move(arrays));
  if (flaws_.empty()) return batch;
  return without_flaws(batch, schema_, std::exchange(flaws_, {}), *sink_of(schema_));
}

}  // namespace floodmark
