// Reads a set of data files as one table.
#pragma once

#include "formats/format.h"

namespace floodmark::files {

// Hive gives this name to the partition of NULL.
inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

struct DataFile {
  FileEntry entry;
  std::map<std::string, std::optional<std::string>> partition;  // These columns are constant.
  std::string statistics;  // This is Delta Lake's JSON, or empty.
  std::optional<std::int64_t> rows;
  std::int64_t skipped_rows = 0;  // A read skips this many rows at the start.
};

using OpenDataFile = std::function<std::shared_ptr<TableFile>(const DataFile&)>;

Input input_of(const std::shared_ptr<ObjectStore>& store, const FileEntry& file);

// Reads the files in turn, with NULL where one lacks a column. `finished` is called after each
// file, with its `rows` filled in.
std::unique_ptr<BatchStream> read_data_files(std::vector<DataFile> files, OpenDataFile open,
                                             Schema columns,
                                             std::function<void(const DataFile&)> finished = {});

}  // namespace floodmark::files
