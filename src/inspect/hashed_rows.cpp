#include "inspect/hashed_rows.h"

#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

namespace floodmark {
namespace {

constexpr std::size_t kBuckets = std::size_t{1} << 16;

}  // namespace

class HashedRows::Unmatched : public BatchStream {
 public:
  Unmatched(const HashedRows& own, const HashedRows& other) : own_(own), other_(other) {
    check(file_->Seek(0));
  }

  Batch next() override {
    while (taken_++ < own_.batches_) {
      const Batch batch = unwrap(arrow::ipc::ReadRecordBatch(
          own_.layout_, nullptr, arrow::ipc::IpcReadOptions::Defaults(), file_.get()));
      const ColumnView buckets(*batch->column_data().back());
      ColumnBuilder wanted(Type::of(kBoolean));
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
        const auto bucket = buckets.fixed<std::uint32_t>(row);
        wanted.append_boolean(own_.sums_[bucket] != other_.sums_[bucket]);
      }
      const Batch all = unwrap(batch->RemoveColumn(batch->num_columns() - 1));
      Batch some = unwrap(arrow::compute::Filter(all, wanted.finish())).record_batch();
      if (some->num_rows() > 0) return some;
    }
    return nullptr;
  }

 private:
  const HashedRows& own_;
  const HashedRows& other_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_ = own_.spool_.open();
  std::int64_t taken_ = 0;
};

HashedRows::HashedRows(std::vector<ComparedColumn> columns, std::uint64_t seed)
    : packer_(std::move(columns)), seed_(seed), sums_(kBuckets) {}

void HashedRows::add(const Batch& batch) {
  const std::vector<ColumnView> views = views_of(*batch);
  ColumnBuilder buckets(Type::integer(32));
  Bytes packed;
  for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
    packer_.pack_to_hash(views, row, packed);
    const XXH128_hash_t hash = XXH3_128bits_withSeed(packed.view().data(), packed.size(), seed_);
    const auto bucket = static_cast<std::uint32_t>(hash.low64 % kBuckets);
    sums_[bucket] += __uint128_t{hash.high64} << 64 | hash.low64;
    buckets.append_fixed(bucket);
  }
  const Batch kept =
      unwrap(batch->AddColumn(batch->num_columns(), "bucket", arrow::MakeArray(buckets.finish())));
  layout_ = kept->schema();
  spool_.append(std::string_view(
      *unwrap(arrow::ipc::SerializeRecordBatch(*kept, arrow::ipc::IpcWriteOptions::Defaults()))));
  ++batches_;
  rows_ += batch->num_rows();
}

std::unique_ptr<BatchStream> HashedRows::unmatched(const HashedRows& other) const {
  return std::make_unique<Unmatched>(*this, other);
}

}  // namespace floodmark
