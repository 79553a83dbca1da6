// Reads a set of data files as one table.
#pragma once

#include "formats/format.h"

namespace floodmark::files {

// Hive gives this name to the partition of NULL.
inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

struct DataFile {
  FileEntry entry;
  std::map<std::string, std::optional<std::string>> partition;  // These columns are constant.
  std::string statistics;  // This is JSON as Statistics writes it, or empty.
  std::optional<std::int64_t> rows;
  std::int64_t skipped_rows = 0;  // A read skips this many rows at the start.

  // The rest is for Delta Lake and Iceberg, which set `partition` only in a file just written.
  std::string partition_key;      // Files of one partition have the same.
  std::string deletes;            // Names its own deletion vector or delete files, if it has any.
  std::int64_t deleted_rows = 0;  // Counts the rows that those delete. They are among `rows`.
  // The version of the latest delete file that it shares with other data files, or 0.
  std::int64_t shared_deletes = 0;

  bool has_deletes() const { return deleted_rows > 0 || shared_deletes > 0; }
};

using OpenDataFile = std::function<std::shared_ptr<TableFile>(const DataFile&)>;

Input input_of(const std::shared_ptr<ObjectStore>& store, const FileEntry& file);

// Gets every batch, with the values that did not fit their types, and returns the rows to pass on.
using FlawHandler = std::function<Batch(const Batch&, Flaws)>;

// Reads the files in turn, with NULL where one lacks a column. `finished` is called after each
// file, with its `rows` filled in. Without `on_flaws`, a value that does not fit is an error.
std::unique_ptr<BatchStream> read_data_files(std::vector<DataFile> files, OpenDataFile open,
                                             Schema columns,
                                             std::function<void(const DataFile&)> finished = {},
                                             FlawHandler on_flaws = {});

}  // namespace floodmark::files
