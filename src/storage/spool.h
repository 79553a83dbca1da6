#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include "base/file.h"

namespace floodmark::files {

// A spool is a temporary file with no name, so not even a kill leaves it behind.
class Spool {
 public:
  Spool();

  void append(std::string_view bytes);
  std::int64_t size() const { return size_; }
  std::shared_ptr<arrow::io::RandomAccessFile> open() const;

 private:
  File file_;
  std::int64_t size_ = 0;
};

}  // namespace floodmark::files
