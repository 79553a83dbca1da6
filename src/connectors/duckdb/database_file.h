// DuckDB's file lock keeps out other processes only, and two copies of one database in a process
// would corrupt it. So all of this process's connections to a file share one DatabaseFile.
#pragma once

#include <atomic>
#include <filesystem>

#include "connectors/duckdb/checkpoint_guard.h"

namespace floodmark::duckdb {

class DatabaseFile {
 public:
  // An empty path gives an empty database in memory, for reading.
  DatabaseFile(const std::filesystem::path& path, Access access, const Context& context,
               ErrorKind kind);
  DatabaseFile(const DatabaseFile&) = delete;
  DatabaseFile& operator=(const DatabaseFile&) = delete;
  ~DatabaseFile();

  DuckDatabase& database() { return database_; }
  bool in_memory() const { return path_.empty(); }
  bool writable() const { return guard_.has_value(); }

  // Waits until no other thread is loading. The turn lasts as long as the result.
  std::shared_ptr<void> take_turn(const Context& context);
  // Runs a bulk write of the load that has the turn.
  void in_bulk(const std::function<void()>& write);

  // A file with an erasure note is replaced by a fresh copy when it is closed. That is too late to
  // fail a run, so this makes the copy now. It is made again if another load follows.
  void prepare_erasure(DuckSession& session, const Context& context);

 private:
  std::filesystem::path copy_path() const { return *spill_folder_ / "copy.duckdb"; }
  void close_for_writing(CheckpointGuard& guard, DuckSession& session);
  void replace_by_copy(DuckSession& session);

  std::filesystem::path path_;
  std::shared_ptr<const std::filesystem::path> spill_folder_;
  std::optional<CheckpointGuard> guard_;
  // Keeps others out of the copy until DuckDB has closed the old file, and removed its log by name.
  std::optional<File> locked_copy_;
  DuckDatabase database_;
  std::optional<DuckSession> guard_session_;
  std::atomic<bool> loading_ = false;
  std::int64_t turns_ = 0;
  std::optional<std::int64_t> copied_in_turn_;
};

// Waits while another process holds the file. For writing, creates it if it is missing.
std::shared_ptr<DatabaseFile> open_database_file(const std::filesystem::path& path, Access access,
                                                 const Context& context, ErrorKind kind);

}  // namespace floodmark::duckdb
