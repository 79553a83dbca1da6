// Most of a copy's rows are equal to the source's, and comparing them one by one is slow. So each
// side's rows are dealt into buckets by their hashes. Where a bucket's sum is the same on both
// sides, its rows are, and only the others need be read again.
#pragma once

#include "inspect/compared_rows.h"
#include "storage/spool.h"

namespace floodmark {

// One side's rows, in a temporary file.
class HashedRows {
 public:
  // The two sides must have the same seed.
  HashedRows(std::vector<ComparedColumn> columns, std::uint64_t seed);

  // The batch comes from converted_rows().
  void add(const Batch& batch);
  std::int64_t rows() const { return rows_; }
  bool operator==(const HashedRows& other) const { return sums_ == other.sums_; }
  // Gives every row that the other side may lack. Both must outlive the result.
  std::unique_ptr<BatchStream> unmatched(const HashedRows& other) const;

 private:
  class Unmatched;

  CellPacker packer_;
  std::uint64_t seed_;
  std::vector<__uint128_t> sums_;
  files::Spool spool_;
  std::shared_ptr<arrow::Schema> layout_;  // Its last column is each row's bucket.
  std::int64_t batches_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace floodmark
