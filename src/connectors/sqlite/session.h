// Wraps the sqlite3 library, and throws its errors. It waits for locks as the context allows.
#pragma once

#include <sqlite3.h>

#include <exception>
#include <filesystem>

#include "base/lock_wait.h"
#include "sql/sql_connector.h"

namespace floodmark::sqlite {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

class Session {
 public:
  Session(std::filesystem::path path, Context context, Purpose purpose);
  Session(const Session&) = delete;  // SQLite holds its address.
  Session& operator=(const Session&) = delete;

  std::string location() const { return "sqlite:///" + path_.string(); }

  Statement prepare(const std::string& sql);
  // Returns true if there is a row.
  bool step(const Statement& statement);
  void check(int status);

  std::int64_t execute(const std::string& sql);
  std::vector<Row> query(const std::string& sql);

  // Safe from any thread.
  void interrupt() const { sqlite3_interrupt(database_.get()); }

 private:
  bool wait_for_lock(int attempts) noexcept;

  std::filesystem::path path_;
  Context context_;
  ErrorKind kind_;
  std::optional<LockWait> wait_;
  std::exception_ptr gave_up_;  // Says why wait_for_lock() last returned false.
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> database_{nullptr, sqlite3_close_v2};
};

}  // namespace floodmark::sqlite
