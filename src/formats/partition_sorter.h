#pragma once

#include <unordered_map>

#include "data/batch.h"
#include "storage/spool.h"

namespace floodmark::files {

// Brings the rows of each partition together, in their order. What does not fit in a few megabytes
// waits in a temporary file.
class PartitionSorter {
 public:
  // The partition's values are in the last `count` columns of each batch.
  explicit PartitionSorter(int count) : count_(count) {}

  void add(const Batch& batch);
  // Calls `take` with batches of one partition each. `is_first` marks a partition's first.
  void finish(const std::function<void(const Batch&, bool is_first)>& take);

 private:
  struct Partition {
    std::vector<std::int32_t> held;  // These are positions among the rows in memory.
    std::vector<std::pair<std::int64_t, std::int64_t>> spilled;  // Each is an offset and a size.
  };

  void spill();
  void take_held(Partition& partition, const Batch& rows,
                 const std::function<void(const Batch&)>& take) const;
  Batch joined();

  int count_;
  std::shared_ptr<arrow::Schema> layout_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::vector<Partition> partitions_;
  std::vector<Batch> held_;
  std::int32_t held_rows_ = 0;
  std::int64_t held_bytes_ = 0;
  std::int64_t batch_rows_ = kBatchRows;  // So many of the rows last joined make a batch.
  std::optional<Spool> spool_;
};

}  // namespace floodmark::files
