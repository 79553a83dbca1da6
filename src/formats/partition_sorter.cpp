#include "formats/partition_sorter.h"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/byte_size.h>

#include <arrow/datum.h>
#include "data/cells.h"

namespace floodmark::files {

void PartitionSorter::add(const Batch& batch) {
  constexpr std::int64_t kMostHeld = 32 * kBatchBytes;
  if (held_bytes_ >= kMostHeld) spill();
  layout_ = batch->schema();
  const std::vector<ColumnView> all = views_of(*batch);
  const std::span views = std::span(all).last(count_);
  std::size_t number = 0;
  for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
    const auto is_as_before = [row](const ColumnView& view) {
      return view.identical(row, view, row - 1);
    };
    if (row == 0 || !std::ranges::all_of(views, is_as_before)) {
      std::string key;
      for (const ColumnView& view : views) view.append_key(key, row);
      number = numbers_.try_emplace(key, numbers_.size()).first->second;
      partitions_.resize(numbers_.size());
    }
    partitions_[number].held.push_back(held_rows_++);
  }
  held_.push_back(batch);
  held_bytes_ += arrow::util::ReferencedBufferSize(*batch).ValueOr(kBatchBytes) + batch->num_rows();
}

Batch PartitionSorter::joined() {
  batch_rows_ =
      std::clamp<std::int64_t>(held_rows_ / (1 + (held_bytes_ / kBatchBytes)), 1, kBatchRows);
  held_bytes_ = held_rows_ = 0;
  return unwrap(
      arrow::ConcatenateRecordBatches(std::exchange(held_, {}), arrow::system_memory_pool()));
}

void PartitionSorter::take_held(Partition& partition, const Batch& rows,
                                const std::function<void(const Batch&)>& take) const {
  const std::vector<std::int32_t> held = std::exchange(partition.held, {});
  const arrow::Int32Array positions(std::ssize(held), arrow::Buffer::Wrap(held));
  for (std::int64_t start = 0; start < positions.length(); start += batch_rows_)
    take(unwrap(arrow::compute::Take(arrow::Datum(rows),
                                     arrow::Datum(positions.Slice(start, batch_rows_))))
             .record_batch());
}

void PartitionSorter::spill() {
  if (!spool_) spool_.emplace();
  const Batch rows = joined();
  for (Partition& partition : partitions_) {
    take_held(partition, rows, [&](const Batch& batch) {
      const auto bytes =
          unwrap(arrow::ipc::SerializeRecordBatch(*batch, arrow::ipc::IpcWriteOptions::Defaults()));
      partition.spilled.emplace_back(spool_.value().size(), bytes->size());
      spool_.value().append(std::string_view(*bytes));
    });
  }
}

void PartitionSorter::finish(const std::function<void(const Batch&, bool)>& take) {
  if (held_.empty()) return;
  const Batch rows = joined();
  const auto spilled = spool_ ? spool_->open() : nullptr;
  const arrow::ipc::DictionaryMemo none;
  for (Partition& partition : partitions_) {
    bool is_first = true;
    const auto give = [&](const Batch& batch) { take(batch, std::exchange(is_first, false)); };
    for (const auto& [offset, size] : partition.spilled) {
      arrow::io::BufferReader bytes(unwrap(spilled->ReadAt(offset, size)));
      give(unwrap(arrow::ipc::ReadRecordBatch(layout_, &none,
                                              arrow::ipc::IpcReadOptions::Defaults(), &bytes)));
    }
    take_held(partition, rows, give);
  }
}

}  // namespace floodmark::files
