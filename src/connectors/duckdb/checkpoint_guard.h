// A DuckDB checkpoint rewrites in place each metadata block that has room, including its live data.
// A kill during that write leaves a bad checksum, and a database that never opens again. So while a
// file is open for writing, copies of those blocks are kept in FILE.floodmark-undo, from which the
// next run restores a torn block.
#pragma once

#include "base/file.h"
#include "scratch/duckdb/session.h"

namespace floodmark::duckdb {

// It must outlive the database, since closing its file descriptor would drop DuckDB's lock.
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
