#pragma once

#include "formats/data_file.h"
#include "formats/row_writer.h"
#include "formats/statistics.h"

namespace floodmark::files {

struct DataFilePlan {
  std::string folder;
  std::function<std::string(std::size_t)> name;  // Names the file with this number.
  WriteOptions options;
  Schema columns;
  Names partitioned_by;  // These become folders, as name=value, and are left out of the files.
  bool is_one_file = false;
};

// Writes rows as data files of bounded size. Rows of one partition should come together.
class DataFileWriter {
 public:
  // Each file is added to `written` once it is complete.
  DataFileWriter(ObjectStore& store, DataFilePlan plan, std::vector<DataFile>& written);

  void write(const arrow::RecordBatch& batch);
  // With `leave_one`, a file is written even for no rows, to show the columns.
  void finish(bool leave_one);

 private:
  void begin_file(const std::vector<ColumnView>& views, std::int64_t row);
  void end_file();

  ObjectStore& store_;
  DataFilePlan plan_;
  std::vector<DataFile>& written_;
  Schema stored_;
  std::vector<int> stored_positions_;
  std::vector<std::size_t> partition_positions_;
  DataFile file_;
  std::unique_ptr<RowWriter> writer_;
  std::optional<Statistics> statistics_;
  std::int64_t file_bytes_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace floodmark::files
