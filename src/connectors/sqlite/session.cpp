#include "connectors/sqlite/session.h"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "base/failure.h"
#include "connectors/sqlite/functions.h"
#include "connectors/sqlite/values.h"

namespace floodmark::sqlite {
namespace {

constexpr int kStepsBetweenChecks = 20'000;

// Asks Linux's lock table. Asking the file itself would mean closing it, which drops our own locks.
std::string lock_holder(const std::filesystem::path& path) {
  Names inodes;
  for (const std::string& name : {path.string(), path.string() + "-shm"}) {
    struct stat status{};
    if (stat(name.c_str(), &status) == 0) inodes.push_back(std::to_string(status.st_ino));
  }
  std::string holder = "another connection";
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line);) {
    std::istringstream words(line);  // 1: POSIX ADVISORY WRITE pid major:minor:inode start end
    const Names fields{std::istream_iterator<std::string>(words), {}};
    if (fields.size() < 6 || !contains(inodes, split(fields[5], ':').back()) ||
        fields[4] == std::to_string(getpid()))
      continue;
    holder = "process " + fields[4];
    if (fields[3] == "WRITE") break;
  }
  return holder;
}

}  // namespace

Session::Session(std::filesystem::path path, Context context, Purpose purpose)
    : path_(std::move(path)), context_(std::move(context)), kind_(error_kind(purpose)) {
  const bool writes = purpose == Purpose::kWrite;
  const bool in_memory = !check_database_file(path_, purpose) && !writes;
  // Even a reader opens for writing, since it may have to roll back a killed writer's journal.
  sqlite3* database = nullptr;
  const int status = sqlite3_open_v2(
      in_memory ? ":memory:" : path_.c_str(), &database,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (writes ? SQLITE_OPEN_CREATE : 0), nullptr);
  database_.reset(database);
  check(status);
  check(add_functions(database));
  // Otherwise a mistyped "name" would be read as a string.
  check(sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, nullptr));
  sqlite3_busy_handler(
      database,
      [](void* self, int attempts) {
        return static_cast<int>(static_cast<Session*>(self)->wait_for_lock(attempts));
      },
      this);
  sqlite3_progress_handler(
      database, kStepsBetweenChecks,
      [](void* self) {
        return static_cast<int>(static_cast<Session*>(self)->context_.cancel.cancelled());
      },
      this);
  execute(writes ? "PRAGMA foreign_keys = ON" : "PRAGMA query_only = ON");
}

bool Session::wait_for_lock(int attempts) noexcept {
  try {
    if (gave_up_) return false;
    if (attempts == 0 || !wait_) wait_.emplace(context_);
    wait_->pause(
        [this] { return fmt::format("{} is locked by {}", path_.string(), lock_holder(path_)); });
    return true;
  } catch (...) {
    gave_up_ = std::current_exception();
    return false;
  }
}

void Session::check(int status) {
  if (gave_up_) std::rethrow_exception(std::exchange(gave_up_, nullptr));
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  context_.cancel.throw_if_cancelled();
  const std::string message =
      fmt::format("{}: {}", path_.string(), sqlite3_errmsg(database_.get()));
  if (status == SQLITE_BUSY) throw Error(ErrorKind::kBusy, message, Persistence::kTransient);
  throw Error(status == SQLITE_CONSTRAINT || status == SQLITE_MISMATCH ? ErrorKind::kData : kind_,
              message);
}

Statement Session::prepare(const std::string& sql) {
  context_.cancel.throw_if_cancelled();
  context_.trace(sql);
  sqlite3_stmt* raw = nullptr;
  const int status = sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &raw, nullptr);
  Statement statement(raw, sqlite3_finalize);
  check(status);
  return statement;
}

bool Session::step(const Statement& statement) {
  const int status = sqlite3_step(statement.get());
  check(status);
  return status == SQLITE_ROW;
}

std::int64_t Session::execute(const std::string& sql) {
  query(sql);
  return sqlite3_changes64(database_.get());
}

std::vector<Row> Session::query(const std::string& sql) {
  const Statement statement = prepare(sql);
  // SQLite would take a parameter that nothing binds as NULL.
  if (sqlite3_bind_parameter_count(statement.get()) > 0)
    fail(kind_,
         "the SQL has a parameter other than :interval_start and :interval_end, which nothing "
         "binds.");
  std::vector<Row> rows;
  while (step(statement)) {
    Row& row = rows.emplace_back(sqlite3_column_count(statement.get()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      sqlite3_value* value = sqlite3_column_value(statement.get(), static_cast<int>(i));
      if (sqlite3_value_type(value) != SQLITE_NULL) row[i] = value_text(Stored::of(value));
    }
  }
  return rows;
}

}  // namespace floodmark::sqlite
