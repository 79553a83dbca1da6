#include "data/bytes.h"

#include <arrow/memory_pool.h>

#include "data/batch.h"

namespace floodmark {

void Bytes::grow(std::size_t count) {
  const std::size_t used = size();
  const std::size_t capacity = std::max({used + count, 2 * used, expected_, std::size_t{64}});
  if (buffer_) {
    check(buffer_->Resize(static_cast<std::int64_t>(capacity)));
  } else {
    // Arrow's default allocator keeps tens of megabytes that were freed in other threads.
    buffer_ = unwrap(arrow::AllocateResizableBuffer(static_cast<std::int64_t>(capacity),
                                                    arrow::system_memory_pool()));
  }
  start_ = buffer_->mutable_data_as<char>();
  end_ = start_ + used;
  limit_ = start_ + capacity;
}

std::shared_ptr<arrow::Buffer> Bytes::release() {
  if (!buffer_) grow(0);
  const std::size_t used = size();
  check(buffer_->Resize(static_cast<std::int64_t>(used), false));
  expected_ = std::min<std::size_t>(used + used / 8, kBatchBytes);
  start_ = end_ = limit_ = nullptr;
  return std::move(buffer_);
}

}  // namespace floodmark
