// A table that is a set of files.
#pragma once

#include "formats/format.h"

namespace floodmark::files {

// Hive's name for a folder of NULLs.
inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

struct DataFile {
  FileEntry file;
  std::map<std::string, std::optional<std::string>>
      partition;           // Columns with one value throughout.
  std::string statistics;  // As Delta Lake writes them; or empty.
  std::optional<std::int64_t> rows;
  std::int64_t skipped_rows = 0;  // So many of its first rows are left out of a read.
};

using OpenDataFile = std::function<std::shared_ptr<TableFile>(const DataFile&)>;

Input input_of(const std::shared_ptr<ObjectStore>& store, const FileEntry& file);

// The rows of the parts in turn, with NULL where one lacks a column. `finished` is told of each,
// with the number of rows that it has.
std::unique_ptr<BatchStream> read_data_files(std::vector<DataFile> parts, OpenDataFile open,
                                             Schema columns,
                                             std::function<void(const DataFile&)> finished = {});

}  // namespace floodmark::files
