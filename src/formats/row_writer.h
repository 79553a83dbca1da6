#pragma once

#include "formats/format.h"

namespace floodmark::files {

// The closest type that the format holds exactly. Text formats keep the type, for reading back.
Type stored_type(Format format, const Type& type);

// Writes one file, which appears at finish(), and never if this is destroyed before.
class RowWriter {
 public:
  // `columns` have types that stored_type() gave. The options must have a format.
  static std::unique_ptr<RowWriter> create(ObjectStore& place, const std::string& path,
                                           const Schema& columns, const WriteOptions& options);
  virtual ~RowWriter() = default;

  // `first_row` is the position of the batch's first row in the whole load, for messages.
  virtual void write(const arrow::RecordBatch& batch, std::int64_t first_row) = 0;
  // Returns the file's size.
  std::int64_t finish();

 protected:
  RowWriter(ObjectStore& place, const std::string& path);

  // Writes what is left, and whatever ends the file.
  virtual void end() = 0;
  // Closing it leaves the file unfinished.
  const std::shared_ptr<arrow::io::OutputStream>& stream() const { return stream_; }
  const std::string& url() const { return url_; }
  void must(const arrow::Status& status) const;
  template <typename T>
  T must(arrow::Result<T> result) const {
    must(result.status());
    return std::move(result).ValueUnsafe();
  }

 private:
  std::string url_;
  std::unique_ptr<Upload> upload_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
};

std::unique_ptr<RowWriter> create_text_writer(ObjectStore& place, const std::string& path,
                                              const Schema& columns, const WriteOptions& options);
std::unique_ptr<RowWriter> create_xlsx_writer(ObjectStore& place, const std::string& path,
                                              const Schema& columns);
std::unique_ptr<RowWriter> create_columnar_writer(ObjectStore& place, const std::string& path,
                                                  const Schema& columns,
                                                  const WriteOptions& options);

}  // namespace floodmark::files
