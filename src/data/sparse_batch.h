// Collects records that may each have only a few of many columns. The work follows the values that
// are present: the columns that have none in a batch share one array of NULLs.
#pragma once

#include "data/cells.h"

namespace floodmark {

// The most keys or fields that become columns.
inline constexpr std::size_t kMostRecordColumns = 10'000;

// How many rows a batch of this many columns may have, since a writer may spell out every NULL.
std::int64_t most_batch_rows(std::size_t columns);

// About the bytes that the batch takes in a columnar file, before compression. A NULL takes two
// while its page is built.
std::int64_t columnar_bytes(const arrow::RecordBatch& batch);

class SparseBatchBuilder {
 public:
  explicit SparseBatchBuilder(WireSchema schema);

  // The caller appends one value, for the row being built. A column that is not asked for is NULL.
  ColumnBuilder& column(std::size_t index);
  // Whether the row being built has a value there.
  bool has(std::size_t index) const { return columns_[index].rows > rows_; }
  // These four are as in BatchBuilder. reject() follows column().
  void reject(std::size_t index, const BadValue& cause);
  void end_row();
  bool full() const;
  Batch finish();

 private:
  struct Sparse {
    ColumnBuilder values;
    std::int64_t rows = 0;  // Those after them are NULL, and have not been appended yet.
  };

  void count_last_value();

  WireSchema schema_;
  std::shared_ptr<arrow::Schema> layout_;
  std::vector<Sparse> columns_;
  const ColumnBuilder* last_ = nullptr;  // Its latest value is not yet among the bytes.
  std::int64_t bytes_ = 0;
  std::optional<BadRow> rejected_;
  std::int64_t rows_ = 0;
  std::int64_t rows_before_ = 0;
};

}  // namespace floodmark
