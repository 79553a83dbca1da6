#pragma once

#include <arrow/buffer.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>

namespace floodmark {

// A buffer that grows. Adding to it costs one comparison, and no call.
class Bytes {
 public:
  std::size_t size() const { return static_cast<std::size_t>(end_ - start_); }
  std::string_view view() const { return {start_, size()}; }
  void clear() { end_ = start_; }
  void truncate(std::size_t count) { end_ = start_ + std::min(count, size()); }

  // Returns room for `count` more bytes, for the caller to fill.
  char* extend(std::size_t count) {
    if (static_cast<std::size_t>(limit_ - end_) < count) [[unlikely]]
      grow(count);
    return std::exchange(end_, end_ + count);
  }
  void append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }
  template <typename T>
  void append_value(const T& value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  // Leaves the buffer empty. Its next allocation will be about as large.
  std::shared_ptr<arrow::Buffer> release();

 private:
  void grow(std::size_t count);

  std::unique_ptr<arrow::ResizableBuffer> buffer_;
  char* start_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
  std::size_t expected_ = 0;
};

}  // namespace floodmark
