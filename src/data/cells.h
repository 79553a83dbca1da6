// Writing and reading one value at a time in a batch's columns, with no virtual call.
#pragma once

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>

#include <cstring>
#include <string_view>
#include <vector>

#include "base/failure.h"
#include "data/batch.h"
#include "data/bytes.h"

namespace floodmark {

class ColumnView;

// The caller appends values of the width that the type's layout has.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Type type);

  const Type& type() const { return type_; }
  std::int64_t bytes() const { return static_cast<std::int64_t>(values_.size() + offsets_.size()); }

  void append_null();
  void append_boolean(bool value) { values_.append_value<std::uint8_t>(value ? 1 : 0); }
  template <typename T>
  void append_fixed(const T& value) {
    values_.append_value(value);
  }
  void append_bytes(std::string_view value) {
    offsets_.append_value(static_cast<std::int32_t>(values_.size()));
    values_.append(value);
  }
  // Serves integer columns of any width. Throws BadValue if the value does not fit.
  void append_integer(std::int64_t value);
  // `column` must have the same layout.
  void append_from(const ColumnView& column, std::int64_t row);

  // Leaves the builder empty, for the next batch.
  std::shared_ptr<arrow::ArrayData> finish();

 private:
  std::size_t rows() const {
    return width_ > 0 ? values_.size() / width_ : offsets_.size() / sizeof(std::int32_t);
  }

  Type type_;
  std::shared_ptr<arrow::DataType> layout_;
  std::size_t width_;  // Bytes per value, or 0 if that varies. A boolean is a byte until finish().
  std::vector<std::size_t> null_rows_;
  Bytes offsets_;
  Bytes values_;
};

// Collects rows into batches of bounded size.
class BatchBuilder {
 public:
  explicit BatchBuilder(const WireSchema& schema);

  ColumnBuilder& column(std::size_t index) { return columns_[index]; }
  // Call this instead of appending a bad value. end_row() then throws BadRow with the other cells.
  void reject(std::size_t index, const BadValue& cause);
  void end_row() {
    ++rows_;
    if (rejected_) fail_rejected();
  }
  // Returns the current row's index across all batches.
  std::int64_t row() const { return rows_before_ + rows_; }
  bool full() const;
  // Returns null if there is no row.
  Batch finish();

 private:
  [[noreturn]] void fail_rejected();

  WireSchema schema_;
  std::shared_ptr<arrow::Schema> layout_;
  std::vector<ColumnBuilder> columns_;
  std::optional<BadRow> rejected_;
  std::int64_t rows_ = 0;
  std::int64_t rows_before_ = 0;
};

// A view must not outlive its data.
class ColumnView {
 public:
  explicit ColumnView(const arrow::ArrayData& data);

  bool is_null(std::int64_t row) const {
    return validity_ != nullptr && !arrow::bit_util::GetBit(validity_, offset_ + row);
  }
  bool boolean(std::int64_t row) const { return arrow::bit_util::GetBit(values_, offset_ + row); }
  template <typename T>
  T fixed(std::int64_t row) const {
    T value;
    std::memcpy(&value, values_ + (offset_ + row) * sizeof(T), sizeof(T));
    return value;
  }
  std::string_view bytes(std::int64_t row) const {
    const auto start = fixed<std::int32_t>(row);
    return {bytes_ + start, static_cast<std::size_t>(fixed<std::int32_t>(row + 1) - start)};
  }
  // Works for any type but boolean.
  std::string_view raw(std::int64_t row) const {
    if (width_ <= 0) return bytes(row);
    return {reinterpret_cast<const char*>(values_) + (offset_ + row) * width_,
            static_cast<std::size_t>(width_)};
  }
  // `other` must have the same layout. Two NULLs are identical.
  bool identical(std::int64_t row, const ColumnView& other, std::int64_t other_row) const {
    const bool null = is_null(row);
    if (null || other.is_null(other_row)) return null && other.is_null(other_row);
    return is_boolean_ ? boolean(row) == other.boolean(other_row)
                       : raw(row) == other.raw(other_row);
  }
  // These read integer and float columns of any width.
  std::int64_t integer(std::int64_t row) const;
  double floating(std::int64_t row) const {
    return width_ == 4 ? fixed<float>(row) : fixed<double>(row);
  }

 private:
  const std::uint8_t* validity_;
  const std::uint8_t* values_;
  const char* bytes_;
  std::int64_t offset_;
  int width_;
  bool is_boolean_;
};

std::vector<ColumnView> views_of(const arrow::RecordBatch& batch);

// Returns one row as text, for a BadRow.
BadRow::Cells cells_of(const WireSchema& columns, const std::vector<ColumnView>& views,
                       std::int64_t row);

}  // namespace floodmark
