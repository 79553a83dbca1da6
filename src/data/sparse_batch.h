// Collects records that may each have only a few of many columns. The cost depends only on the
// values present: columns that have none in a batch share one array of NULLs.
#pragma once

#include "data/cells.h"

namespace floodmark {

// At most this many keys or fields become columns.
inline constexpr std::size_t kMaxRecordColumns = 10'000;

// Limits the rows of a wide batch, since a writer may materialise every NULL.
std::int64_t max_batch_rows(std::size_t columns);

// Estimates the uncompressed size in a columnar file. A NULL takes 2 bytes while its page is built.
std::int64_t columnar_bytes(const arrow::RecordBatch& batch);

class SparseBatchBuilder {
 public:
  explicit SparseBatchBuilder(WireSchema schema);

  // The caller appends one value, for the row being built. A column that is not asked for is NULL.
  ColumnBuilder& column(std::size_t index);
  // Whether the row being built has a value there.
  bool has(std::size_t index) const { return columns_[index].rows > rows_; }
  // These four are as in BatchBuilder. Call reject() after column().
  void reject(std::size_t index, const BadValue& cause);
  void end_row();
  bool full() const;
  Batch finish();

 private:
  struct Sparse {
    ColumnBuilder values;
    std::int64_t rows = 0;  // Later rows are NULL, and are not appended yet.
  };

  void count_last_value();

  WireSchema schema_;
  std::shared_ptr<arrow::Schema> layout_;
  std::vector<Sparse> columns_;
  const ColumnBuilder* last_ = nullptr;  // Its latest value is not yet counted in bytes_.
  std::int64_t bytes_ = 0;
  std::optional<BadRow> rejected_;
  Flaws flaws_;
  std::int64_t rows_ = 0;
  std::int64_t rows_before_ = 0;
};

}  // namespace floodmark
