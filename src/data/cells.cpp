#include "data/cells.h"

#include "data/cell_text.h"

namespace floodmark {
namespace {

const std::uint8_t* buffer_of(const arrow::ArrayData& data, std::size_t index) {
  return index < data.buffers.size() && data.buffers[index] ? data.buffers[index]->data() : nullptr;
}

template <typename Narrow>
Narrow narrowed(std::int64_t value, const Type& type) {
  if (!std::in_range<Narrow>(value)) {
    throw BadValue(std::to_string(value), "does not fit in " + to_string(type));
  }
  return static_cast<Narrow>(value);
}

}  // namespace

ColumnBuilder::ColumnBuilder(Type type)
    : type_(std::move(type)),
      layout_(layout_of(type_)),
      width_(type_.kind == kBoolean ? 1 : std::max(layout_->byte_width(), 0)) {}

void ColumnBuilder::append_null() {
  null_rows_.push_back(rows());
  if (width_ == 0) return append_bytes({});
  std::memset(values_.extend(width_), 0, width_);
}

void ColumnBuilder::append_integer(std::int64_t value) {
  switch (type_.size) {
    case 8: return append_fixed(narrowed<std::int8_t>(value, type_));
    case 16: return append_fixed(narrowed<std::int16_t>(value, type_));
    case 32: return append_fixed(narrowed<std::int32_t>(value, type_));
    default: return append_fixed(value);
  }
}

void ColumnBuilder::append_from(const ColumnView& column, std::int64_t row) {
  if (column.is_null(row)) return append_null();
  if (type_.kind == kBoolean) return append_boolean(column.boolean(row));
  width_ == 0 ? append_bytes(column.bytes(row)) : values_.append(column.raw(row));
}

std::shared_ptr<arrow::ArrayData> ColumnBuilder::finish() {
  const auto length = static_cast<std::int64_t>(rows());
  const std::int64_t nulls = std::ssize(null_rows_);
  arrow::BufferVector buffers = {nulls > 0 ? unwrap(arrow::AllocateBitmap(length)) : nullptr};
  if (nulls > 0) {
    std::memset(buffers[0]->mutable_data(), 0xFF, buffers[0]->size());
    for (const std::size_t row : null_rows_)
      arrow::bit_util::ClearBit(buffers[0]->mutable_data(), static_cast<std::int64_t>(row));
    null_rows_.clear();
  }
  if (width_ == 0) {
    if (!std::in_range<std::int32_t>(values_.size()))
      fail(ErrorKind::kData, "a value is longer than 2 GB.");
    offsets_.append_value(static_cast<std::int32_t>(values_.size()));
    buffers.push_back(offsets_.release());
  }
  buffers.push_back(values_.release());
  if (type_.kind == kBoolean) {
    const auto bytes = std::exchange(buffers[1], unwrap(arrow::AllocateEmptyBitmap(length)));
    for (std::int64_t row = 0; row < length; ++row)
      arrow::bit_util::SetBitTo(buffers[1]->mutable_data(), row, bytes->data()[row] != 0);
  }
  return arrow::ArrayData::Make(layout_, length, std::move(buffers), nulls);
}

BatchBuilder::BatchBuilder(const WireSchema& schema) : schema_(schema), layout_(layout_of(schema)) {
  columns_.reserve(schema.size());
  for (const WireColumn& column : schema) columns_.emplace_back(column.carried_type());
}

void BatchBuilder::reject(std::size_t index, const BadValue& cause) {
  if (!rejected_) rejected_.emplace(schema_[index].name, row(), cause);
  columns_[index].append_null();
}

void BatchBuilder::fail_rejected() {
  const Batch batch = finish();
  throw rejected_.value().with_cells(cells_of(schema_, views_of(*batch), batch->num_rows() - 1));
}

bool BatchBuilder::full() const {
  std::int64_t bytes = 0;
  for (const ColumnBuilder& column : columns_) bytes += column.bytes();
  return rows_ >= kBatchRows || bytes >= kBatchBytes;
}

Batch BatchBuilder::finish() {
  if (rows_ == 0) return nullptr;
  arrow::ArrayDataVector arrays;
  for (ColumnBuilder& column : columns_) arrays.push_back(column.finish());
  rows_before_ += rows_;
  return arrow::RecordBatch::Make(layout_, std::exchange(rows_, 0), std::move(arrays));
}

ColumnView::ColumnView(const arrow::ArrayData& data)
    : validity_(buffer_of(data, 0)),
      values_(buffer_of(data, 1)),
      bytes_(buffer_of(data, 2) != nullptr ? reinterpret_cast<const char*>(buffer_of(data, 2))
                                           : ""),
      offset_(data.offset),
      width_(data.type->byte_width()),
      is_boolean_(data.type->id() == arrow::Type::BOOL) {}

std::int64_t ColumnView::integer(std::int64_t row) const {
  switch (width_) {
    case 1: return fixed<std::int8_t>(row);
    case 2: return fixed<std::int16_t>(row);
    case 4: return fixed<std::int32_t>(row);
    default: return fixed<std::int64_t>(row);
  }
}

std::vector<ColumnView> views_of(const arrow::RecordBatch& batch) {
  std::vector<ColumnView> views;
  views.reserve(batch.num_columns());
  for (const auto& data : batch.column_data()) views.emplace_back(*data);
  return views;
}

BadRow::Cells cells_of(const WireSchema& columns, const std::vector<ColumnView>& views,
                       std::int64_t row) {
  BadRow::Cells cells;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].transport != Transport::kVerbatim && !views[i].is_null(row))
      cells[columns[i].name] = printable_text(views[i], columns[i].carried_type(), row);
  }
  return cells;
}

}  // namespace floodmark
