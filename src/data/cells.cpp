#include "data/cells.h"

#include <arrow/util/bitmap_ops.h>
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
      width_(type_.kind == kBoolean || type_.kind == kStruct ? 1
                                                             : std::max(layout_->byte_width(), 0)) {
  for (const Column& child : type_.children) children_.emplace_back(child.type);
}

std::int64_t ColumnBuilder::children_bytes() const {
  std::int64_t total = 0;
  for (const ColumnBuilder& child : children_) total += child.bytes();
  return total;
}

void ColumnBuilder::begin_nested() {
  if (type_.kind == kStruct) return append_boolean(true);
  offsets_.append_value(static_cast<std::int32_t>(children_[0].rows()));
}

void ColumnBuilder::truncate(std::size_t rows) {
  std::size_t inner = rows;
  if (width_ == 0 && rows < this->rows()) {
    std::int32_t offset = 0;
    std::memcpy(&offset, offsets_.view().data() + rows * sizeof offset, sizeof offset);
    inner = static_cast<std::size_t>(offset);
  } else if (rows >= this->rows()) {
    return;
  }
  offsets_.truncate(rows * sizeof(std::int32_t));
  values_.truncate(width_ == 0 ? inner : rows * width_);
  std::erase_if(null_rows_, [rows](std::size_t row) { return row >= rows; });
  for (ColumnBuilder& child : children_) child.truncate(inner);
}

void ColumnBuilder::append_null() {
  null_rows_.push_back(rows());
  if (type_.is_nested()) {
    begin_nested();
    for (std::size_t i = 0; type_.kind == kStruct && i < children_.size(); ++i)
      children_[i].append_null();
    return;
  }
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
  if (!type_.is_nested())
    return width_ == 0 ? append_bytes(column.bytes(row)) : values_.append(column.raw(row));
  begin_nested();
  for (std::size_t i = 0; i < children_.size(); ++i) {
    for (const std::int64_t at :
         type_.kind == kStruct ? std::views::iota(row, row + 1) : column.elements(row))
      children_[i].append_from(column.child(i), at);
  }
}

arrow::ArrayDataVector ColumnBuilder::finish_children() {
  arrow::ArrayDataVector arrays;
  for (ColumnBuilder& child : children_) arrays.push_back(child.finish());
  if (type_.kind != kMap) return arrays;
  return {
      arrow::ArrayData::Make(layout_->field(0)->type(), arrays[0]->length, {nullptr}, arrays, 0)};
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
  if (type_.is_nested()) {
    if (type_.kind != kStruct) {
      begin_nested();
      buffers.push_back(offsets_.release());
    }
    values_.clear();
    return arrow::ArrayData::Make(layout_, length, std::move(buffers), finish_children(), nulls);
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
  if (sink_of(schema_) != nullptr) {
    flaws_.emplace_back(schema_[index].name, rows_, cause);
  } else if (!rejected_) {
    rejected_.emplace(schema_[index].name, row(), cause);
  }
  columns_[index].truncate(static_cast<std::size_t>(rows_));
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
  Batch batch = arrow::RecordBatch::Make(layout_, std::exchange(rows_, 0), std::move(arrays));
  if (flaws_.empty()) return batch;
  return without_flaws(batch, schema_, std::exchange(flaws_, {}), *sink_of(schema_));
}

ColumnView::ColumnView(const arrow::ArrayData& data, std::int64_t first)
    : validity_(buffer_of(data, 0)),
      values_(buffer_of(data, 1)),
      bytes_(buffer_of(data, 2) != nullptr ? reinterpret_cast<const char*>(buffer_of(data, 2))
                                           : ""),
      offset_(data.offset + first),
      width_(data.type->byte_width()),
      is_boolean_(data.type->id() == arrow::Type::BOOL) {
  const arrow::Type::type id = data.type->id();
  if (id == arrow::Type::STRUCT) nesting_ = Nesting::kFields;
  if (id == arrow::Type::LIST || id == arrow::Type::MAP) nesting_ = Nesting::kElements;
  if (nesting_ == Nesting::kNone) return;
  const std::int64_t start = id == arrow::Type::MAP ? data.child_data[0]->offset
                                                    : (id == arrow::Type::STRUCT ? offset_ : 0);
  for (const auto& child : children_of(data)) children_.emplace_back(*child, start);
}

bool ColumnView::has_identical_children(std::int64_t row, const ColumnView& other,
                                        std::int64_t other_row) const {
  std::int64_t count = 1;
  if (nesting_ == Nesting::kElements) {
    count = std::ssize(elements(row));
    if (count != std::ssize(other.elements(other_row))) return false;
    row = fixed<std::int32_t>(row);
    other_row = other.fixed<std::int32_t>(other_row);
  }
  for (std::size_t i = 0; i < children_.size(); ++i) {
    for (std::int64_t at = 0; at < count; ++at) {
      if (!children_[i].identical(row + at, other.children_[i], other_row + at)) return false;
    }
  }
  return true;
}

std::shared_ptr<arrow::Buffer> validity_of(const arrow::ArrayData& values) {
  if (values.GetNullCount() == 0) return nullptr;
  return unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), values.buffers[0]->data(),
                                            values.offset, values.length));
}

const arrow::ArrayDataVector& children_of(const arrow::ArrayData& values) {
  return values.type->id() == arrow::Type::MAP ? values.child_data[0]->child_data
                                               : values.child_data;
}

std::shared_ptr<arrow::ArrayData> with_children(
    const arrow::ArrayData& values,
    const std::function<std::shared_ptr<arrow::ArrayData>(const std::shared_ptr<arrow::ArrayData>&,
                                                          std::size_t)>& change) {
  auto copy = values.Copy();
  const auto parent = values.type->id() == arrow::Type::MAP
                          ? copy->child_data[0] = copy->child_data[0]->Copy()
                          : copy;
  for (std::size_t i = 0; i < parent->child_data.size(); ++i)
    parent->child_data[i] = change(parent->child_data[i], i);
  return copy;
}

void for_each_part(const arrow::ArrayData& values, const Type& type,
                   const std::function<void(const arrow::ArrayData&, const Type&)>& visit) {
  visit(values, type);
  for (std::size_t i = 0; i < type.children.size(); ++i)
    for_each_part(*children_of(values)[i], type.children[i].type, visit);
}

void ColumnView::append_key(std::string& key, std::int64_t row) const {
  if (is_null(row) || is_boolean_) {
    key += is_null(row) ? 'n' : (boolean(row) ? 't' : 'f');
    return;
  }
  const std::string_view value = raw(row);
  const auto size = static_cast<std::uint32_t>(value.size());
  key.append("v").append(reinterpret_cast<const char*>(&size), sizeof size).append(value);
}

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
