#pragma once

#include "formats/data_file.h"
#include "formats/partition_sorter.h"
#include "formats/row_writer.h"
#include "formats/statistics.h"

namespace floodmark::files {

// Each value of a partition field gets a folder, as name=value, and files of its own.
struct PartitionField {
  Column column;   // Its name, and the type of its values.
  int source = 0;  // The position of the column that it comes from.
  // If null, the values are the column's own.
  std::function<std::shared_ptr<arrow::ArrayData>(const arrow::ArrayData&)> transform;
};

struct DataFilePlan {
  std::string folder;
  std::function<std::string(std::size_t)> name;  // Names the file with this number.
  WriteOptions options;
  Schema columns;
  Fields fields;  // As in Output.
  std::vector<PartitionField> partitions;
  // If not, those columns are left out of the files, and so a folder's name must spell their
  // values.
  bool stores_partition_columns = false;
  bool is_one_file = false;
  bool fills_files = false;  // A file ends by its own size, not by that of its rows in memory.
  StatisticsStyle statistics = StatisticsStyle::kDelta;
};

// Writes rows as data files of bounded size.
class DataFileWriter {
 public:
  // Each file is added to `written` once it is complete.
  DataFileWriter(ObjectStore& store, DataFilePlan plan, std::vector<DataFile>& written);

  void write(const Batch& batch);
  // With `leave_one`, a file is written even for no rows, to show the columns.
  void finish(bool leave_one);

 private:
  // The batch has rows of one partition, whose values follow the columns.
  void write_partition(const Batch& batch, bool is_first);
  void begin_file(const arrow::RecordBatch* first);
  void end_file();

  ObjectStore& store_;
  DataFilePlan plan_;
  std::vector<DataFile>& written_;
  Schema stored_;
  Fields stored_fields_;
  std::vector<int> stored_positions_;
  PartitionSorter sorter_;
  DataFile file_;
  std::unique_ptr<RowWriter> writer_;
  std::optional<Statistics> statistics_;
  std::int64_t file_bytes_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace floodmark::files
