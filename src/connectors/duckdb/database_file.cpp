#include "connectors/duckdb/database_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

#include "base/failure.h"
#include "base/lock_wait.h"
#include "base/printable.h"
#include "base/private_files.h"
#include "connectors/duckdb/fresh_copy.h"
#include "sql/erasure.h"

namespace floodmark::duckdb {
namespace {

namespace fs = std::filesystem;

// This is floodmark's only process-wide state, because the lock that it stands in for belongs to
// the process. An entry stays until its file is closed.
struct OpenFiles {
  std::mutex mutex;
  std::map<fs::path, std::weak_ptr<DatabaseFile>> files;
};

OpenFiles& open_files() {
  // It is never destroyed, because a static Connection may outlive it.
  static auto* const instance = new OpenFiles;
  return *instance;
}

std::string draft_prefix(const fs::path& path) {
  return path.filename().string() + ".floodmark-new-";
}

// A run killed while DuckDB writes a new file's headers would leave one that never opens. So it is
// made under another name.
void create(const fs::path& path, ErrorKind kind) {
  const fs::path draft = path.parent_path() / (draft_prefix(path) + random_id());
  {
    const DuckDatabase empty({{"path", draft}}, kind);
  }
  std::error_code error;
  fs::create_hard_link(draft, path, error);
  if (error && !fs::exists(path))
    fs::rename(draft, path, error);  // Some file systems have no links.
  if (!fs::exists(path)) fail(kind, "cannot create {}: {}.", path.string(), error.message());
  fs::remove(draft, error);
}

void remove_by_prefix(const fs::path& folder, const std::string& prefix) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().string().starts_with(prefix)) fs::remove(entry, error);
  }
}

// Removes the drafts and spill files of killed runs. The caller has the database to itself.
void remove_leftovers(const fs::path& path) {
  remove_by_prefix(path.parent_path(), draft_prefix(path));
  const fs::path spill = path.string() + ".tmp";
  remove_by_prefix(spill, "duckdb_temp_");
  rmdir(spill.c_str());  // This removes only an empty folder.
}

// A writer spills beside its file, and anything else in TMPDIR. A reader can do without.
std::shared_ptr<const fs::path> spill_folder_for(const fs::path& path, Access access) {
  if (access == Access::kWrite)
    return spill_folder(path.parent_path(), path.filename().string() + ".floodmark-spill-");
  try {
    return path.empty() ? nullptr : temporary_folder();
  } catch (const Error&) {
    return nullptr;
  }
}

std::map<std::string, std::string> options_for(const fs::path& path, Access access,
                                               const Context& context, const fs::path* folder) {
  std::map<std::string, std::string> options = {
      {"memory_limit", memory_setting(context)},
      {"temp_directory", folder != nullptr ? *folder / "spill" : ""}};
  if (path.empty()) return options;
  options.insert({{"path", path},
                  // The default of five row groups at a time would leave the source idle.
                  {"write_buffer_row_group_count", "1"},
                  {"access_mode", access == Access::kWrite ? "READ_WRITE" : "READ_ONLY"}});
  return options;
}

fs::path log_of(const fs::path& path) { return path.string() + ".wal"; }

ino_t inode_of(const fs::path& path) {
  struct stat found{};
  return stat(path.c_str(), &found) == 0 ? found.st_ino : 0;
}

std::shared_ptr<DatabaseFile> try_open(const fs::path& path, Access access, const Context& context,
                                       ErrorKind kind) {
  std::shared_ptr<DatabaseFile> shared;  // Dropping it may take the mutex, so it is first.
  const std::scoped_lock lock(open_files().mutex);
  if (const auto found = open_files().files.find(path); found != open_files().files.end()) {
    shared = found->second.lock();
    if (shared && (shared->writable() || access == Access::kRead)) return shared;
    fail(ErrorKind::kBusy, "held in this process, for reading only");
  }
  if (access == Access::kWrite && !fs::exists(path)) create(path, kind);
  CheckpointGuard::restore_torn_blocks(path);
  const ino_t inode = inode_of(path);
  auto opened = std::make_unique<DatabaseFile>(path, access, context, kind);
  // DuckDB may have opened the old file before an erasure, and got its lock after.
  if (inode_of(path) != inode) fail(ErrorKind::kBusy, "replaced by another process");
  shared = {opened.release(), [path](const DatabaseFile* file) {
              delete file;
              const std::scoped_lock closing(open_files().mutex);
              open_files().files.erase(path);
            }};
  open_files().files[path] = shared;
  return shared;
}

// Parses DuckDB's "Conflicting lock is held in /usr/bin/duckdb (PID 7). See also ...".
std::string holder_in(std::string_view message) {
  const auto start = message.find("held in ");
  if (start == std::string_view::npos) return "held by another process";
  message.remove_prefix(start);
  return std::string(message.substr(0, message.find(". ")));
}

}  // namespace

DatabaseFile::DatabaseFile(const fs::path& path, Access access, const Context& context,
                           ErrorKind kind)
    : path_(path),
      spill_folder_(spill_folder_for(path, access)),
      database_(options_for(path, access, context, spill_folder_.get()), kind) {
  if (access == Access::kRead || path.empty()) return;
  remove_leftovers(path);
  guard_.emplace(path).save(guard_session_.emplace(database_, Context{}, kind, path.string()));
}

DatabaseFile::~DatabaseFile() {
  try {
    if (guard_) close_for_writing(*guard_, guard_session_.value());
  } catch (const std::exception& failure) {
    // What was committed is safe in DuckDB's log, and the copies stay for the next run.
    if (std::error_code error; fs::exists(erasure_note_of(path_), error))
      std::fprintf(stderr,
                   "warning: %s still holds old values, until the next run erases them: %s\n",
                   printable(path_.string()).c_str(), failure.what());
  }
}

void DatabaseFile::close_for_writing(CheckpointGuard& guard, DuckSession& session) {
  guard.finish(session);
  std::error_code error;
  if (fs::file_size(log_of(path_), error) == 0) fs::remove(log_of(path_));
  if (fs::exists(erasure_note_of(path_))) replace_by_copy(session);
}

void DatabaseFile::prepare_erasure(DuckSession& session, const Context& context) {
  const auto turn = take_turn(context);
  // One copy shows that it can be done, however many tables ask for it.
  if (copied_in_turn_) return;
  write_fresh_copy(session, copy_path());
  copied_in_turn_ = turns_;
}

void DatabaseFile::replace_by_copy(DuckSession& session) {
  if (copied_in_turn_ != turns_) write_fresh_copy(session, copy_path());
  create_like(copy_path(), path_);
  locked_copy_.emplace(copy_path(), O_RDWR).try_record_lock();
  locked_copy_->sync();
  fs::rename(copy_path(), path_);
  File(path_.parent_path(), O_RDONLY | O_DIRECTORY).sync();
  fs::remove(erasure_note_of(path_));
}

std::shared_ptr<void> DatabaseFile::take_turn(const Context& context) {
  for (LockWait wait(context); loading_.exchange(true);) {
    wait.pause(
        [this] { return path_.string() + " is being loaded by another thread of this process"; });
  }
  std::shared_ptr<void> turn(nullptr, [this](void*) { loading_ = false; });
  ++turns_;
  guard_.value().save(guard_session_.value());
  // DuckDB would create its log readable by all, and does so again after each checkpoint.
  create_like(log_of(path_), path_);
  return turn;
}

void DatabaseFile::in_bulk(const std::function<void()>& write) {
  if (!guard_ || !guard_session_) return write();
  // DuckDB appends in one thread. If that is a worker, the caller spins, on a core that the source
  // needs.
  guard_session_->execute("SET threads = 1");
  std::exception_ptr failure;
  try {
    write();
  } catch (...) {
    failure = std::current_exception();
  }
  guard_session_->execute("RESET threads");
  if (failure) std::rethrow_exception(failure);
  guard_->file().start_sync();
}

std::shared_ptr<DatabaseFile> open_database_file(const fs::path& path, Access access,
                                                 const Context& context, ErrorKind kind) {
  for (LockWait wait(context);;) {
    try {
      return try_open(path, access, context, kind);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBusy) throw;
      wait.pause([&] {
        return fmt::format("{} is locked: it is {}", path.string(), holder_in(error.what()));
      });
    }
  }
}

}  // namespace floodmark::duckdb
