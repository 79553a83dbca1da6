#include "storage/spool.h"

#include <arrow/io/file.h>
#include <fcntl.h>
#include <unistd.h>

#include "data/batch.h"

namespace floodmark::files {

Spool::Spool() : file_(*temporary_folder() / "spool", O_RDWR | O_CREAT | O_EXCL) {}

void Spool::append(std::string_view bytes) {
  file_.write(size_, bytes);
  size_ += std::ssize(bytes);
}

std::shared_ptr<arrow::io::RandomAccessFile> Spool::open() const {
  return unwrap(
      arrow::io::ReadableFile::Open(dup(file_.descriptor()), arrow::system_memory_pool()));
}

}  // namespace floodmark::files
