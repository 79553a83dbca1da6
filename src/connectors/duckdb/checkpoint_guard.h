// A checkpoint of DuckDB rewrites in place each metadata block that has room, live parts and all.
// A kill in the middle of that write leaves a block that fails its checksum, and a database that
// never opens again. So while floodmark has a file open for writing, copies of those blocks wait
// beside it in FILE.floodmark-undo, and the next run puts back one that was torn.
#pragma once

#include "base/file.h"
#include "scratch/duckdb/session.h"

namespace floodmark::duckdb {

// Must outlive the database: closing its descriptor of the file would drop DuckDB's lock.
class CheckpointGuard {
 public:
  // Call before DuckDB opens the file. It changes a block only if the file's headers are those that
  // were saved with the copy, and the block's checksum is wrong.
  static void restore_torn_blocks(const std::filesystem::path& path);

  explicit CheckpointGuard(const std::filesystem::path& path);

  // Call after opening, and before each transaction, whose commit may make a checkpoint.
  void save(DuckSession& session);
  // Call before closing. Makes the checkpoint that closing would, and removes the copies while the
  // file is still locked.
  void finish(DuckSession& session);

  const File& file() const { return file_; }

 private:
  std::filesystem::path undo_path_;
  File file_;
  std::string saved_headers_;
};

}  // namespace floodmark::duckdb
