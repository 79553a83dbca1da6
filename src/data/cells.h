// Writing and reading one value at a time in a batch's columns, with no virtual call.
#pragma once

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>

#include <cstring>
#include <string_view>
#include <vector>

#include <ranges>
#include "base/failure.h"
#include "data/bad_rows.h"
#include "data/bytes.h"

namespace floodmark {

class ColumnView;

// The caller appends values of the width that the type's layout has.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(Type type);

  const Type& type() const { return type_; }
  std::int64_t bytes() const {
    return static_cast<std::int64_t>(values_.size() + offsets_.size()) +
           (children_.empty() ? 0 : children_bytes());
  }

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

  // Begins a list, a struct or a map. The caller then appends its elements, its fields, or its keys
  // and values, to the children.
  void begin_nested();
  ColumnBuilder& child(std::size_t index) { return children_[index]; }
  // Keeps only the first rows, to drop a nested value that could not be finished.
  void truncate(std::size_t rows);

  // Leaves the builder empty, for the next batch.
  std::shared_ptr<arrow::ArrayData> finish();

 private:
  std::size_t rows() const {
    return width_ > 0 ? values_.size() / width_ : offsets_.size() / sizeof(std::int32_t);
  }
  std::int64_t children_bytes() const;
  arrow::ArrayDataVector finish_children();

  Type type_;
  std::shared_ptr<arrow::DataType> layout_;
  std::size_t width_;  // Bytes per value, or 0 if that varies. A boolean or a struct is a byte
                       // until finish().
  std::vector<std::size_t> null_rows_;
  Bytes offsets_;
  Bytes values_;
  std::vector<ColumnBuilder> children_;
};

// Collects rows into batches of bounded size.
class BatchBuilder {
 public:
  explicit BatchBuilder(const WireSchema& schema);

  ColumnBuilder& column(std::size_t index) { return columns_[index]; }
  // Call this instead of appending a bad value. end_row() then throws BadRow with the other cells,
  // or finish() gives the row to the columns' BadRowSink.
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
  Flaws flaws_;
  std::int64_t rows_ = 0;
  std::int64_t rows_before_ = 0;
};

// A view must not outlive its data.
class ColumnView {
 public:
  // It begins at the row `first`.
  explicit ColumnView(const arrow::ArrayData& data, std::int64_t first = 0);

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
  // A struct's field has the struct's rows. Those of a list's or a map's row are its elements().
  const ColumnView& child(std::size_t index) const { return children_[index]; }
  auto elements(std::int64_t row) const {
    return std::views::iota(std::int64_t{fixed<std::int32_t>(row)},
                            std::int64_t{fixed<std::int32_t>(row + 1)});
  }
  // Works for any type but boolean and the nested ones.
  std::string_view raw(std::int64_t row) const {
    if (width_ <= 0) return bytes(row);
    return {reinterpret_cast<const char*>(values_) + (offset_ + row) * width_,
            static_cast<std::size_t>(width_)};
  }
  // `other` must have the same layout. Two NULLs are identical.
  bool identical(std::int64_t row, const ColumnView& other, std::int64_t other_row) const {
    const bool null = is_null(row);
    if (null || other.is_null(other_row)) return null && other.is_null(other_row);
    if (nesting_ != Nesting::kNone) return has_identical_children(row, other, other_row);
    return is_boolean_ ? boolean(row) == other.boolean(other_row)
                       : raw(row) == other.raw(other_row);
  }
  // Appends bytes that are the same only for identical values. The type must not be nested.
  void append_key(std::string& key, std::int64_t row) const;
  // These read integer and float columns of any width.
  std::int64_t integer(std::int64_t row) const;
  double floating(std::int64_t row) const {
    return width_ == 4 ? fixed<float>(row) : fixed<double>(row);
  }

 private:
  enum class Nesting : std::uint8_t { kNone, kFields, kElements };

  bool has_identical_children(std::int64_t row, const ColumnView& other,
                              std::int64_t other_row) const;

  const std::uint8_t* validity_;
  const std::uint8_t* values_;
  const char* bytes_;
  std::int64_t offset_;
  int width_;
  bool is_boolean_;
  Nesting nesting_ = Nesting::kNone;
  std::vector<ColumnView> children_;
};

// Visits each array within `values`, itself too, with its type. Some of a child's rows may be
// unused.
void for_each_part(const arrow::ArrayData& values, const Type& type,
                   const std::function<void(const arrow::ArrayData&, const Type&)>& visit);
// Returns a bitmap of the array's rows that are not NULL, with no offset, or null if none is NULL.
std::shared_ptr<arrow::Buffer> validity_of(const arrow::ArrayData& values);
// Returns the arrays of a nested type's children.
const arrow::ArrayDataVector& children_of(const arrow::ArrayData& values);
// Returns a copy of a nested array with each of those replaced by one of the same length.
std::shared_ptr<arrow::ArrayData> with_children(
    const arrow::ArrayData& values,
    const std::function<std::shared_ptr<arrow::ArrayData>(const std::shared_ptr<arrow::ArrayData>&,
                                                          std::size_t)>& change);

std::vector<ColumnView> views_of(const arrow::RecordBatch& batch);

// Calls `test` for each cell that is not NULL, and turns its BadValue into a BadRow.
template <typename Test>
void test_cells(const arrow::RecordBatch& batch, std::int64_t first_row, const Test& test) {
  const std::vector<ColumnView> views = views_of(batch);
  for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
    for (std::size_t i = 0; i < views.size(); ++i) {
      try {
        if (!views[i].is_null(row)) test(i, views[i], row);
      } catch (const BadValue& cause) {
        fail_at(batch.column_name(static_cast<int>(i)), first_row + row, cause);
      }
    }
  }
}

// Returns one row as text, for a BadRow.
BadRow::Cells cells_of(const WireSchema& columns, const std::vector<ColumnView>& views,
                       std::int64_t row);

}  // namespace floodmark
