#pragma once

#include "formats/format.h"

namespace floodmark::files {

// Returns the closest type that the format holds exactly. Text formats keep the type, for reading
// back.
Type stored_type(Format format, const Type& type);
// The same, but nullopt for a format that declares no types.
std::optional<Type> declared_type(Format format, const Type& type);

struct Output {
  ObjectStore& store;
  std::string path;
  Schema columns;        // Their types come from stored_type().
  WriteOptions options;  // The format must be set.
  Fields fields;         // If set, these give the columns their names and ids in a Parquet file.
};

// Writes one file, which appears at finish(), and never if this is destroyed before.
class RowWriter {
 public:
  static std::unique_ptr<RowWriter> create(const Output& output);
  virtual ~RowWriter() = default;

  // `first_row` is the position of the batch's first row in the whole load, for messages.
  virtual void write(const arrow::RecordBatch& batch, std::int64_t first_row) = 0;
  // Returns the file's size.
  std::int64_t finish();
  // Counts the bytes that have left its buffers.
  std::int64_t size() const { return must(stream_->Tell()); }

 protected:
  explicit RowWriter(const Output& output);

  // Writes what is left, and whatever ends the file.
  virtual void end() = 0;
  // Closing this stream does not finish the file.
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

std::unique_ptr<RowWriter> create_text_writer(const Output& output);
std::unique_ptr<RowWriter> create_xlsx_writer(const Output& output);
std::unique_ptr<RowWriter> create_columnar_writer(const Output& output);

}  // namespace floodmark::files
