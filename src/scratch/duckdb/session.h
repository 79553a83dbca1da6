// Embedded DuckDB, through the ADBC driver manager, which loads it on first use.
#pragma once

#include <arrow-adbc/adbc.h>

#include <atomic>

#include "sql/connection/connection.h"

namespace floodmark {

// The value of DuckDB's memory_limit that keeps it within the context's.
std::string memory_setting(const Context& context);

// One open database. Thread-safe. DuckDB does not notice that a process opens one file twice, so
// the caller must see that it does not.
class DuckDatabase {
 public:
  // `options` are DuckDB's settings, and "path". Throws Error: kBusy if the file is locked.
  DuckDatabase(const std::map<std::string, std::string>& options, ErrorKind kind);

  AdbcDatabase* handle() const { return database_.get(); }

  // Counts changes to the catalog. While a database is open, only this process can make any.
  std::atomic<std::int64_t> catalog_version = 0;
  std::atomic<std::int64_t> huge_bytes = 0;  // Reads of huge rows have added this to the limit.

 private:
  std::shared_ptr<AdbcDatabase> database_;
};

// An empty database, which spills to a temporary folder.
std::shared_ptr<DuckDatabase> open_in_memory(const Context& context, ErrorKind kind);

// One connection, in UTC. It serves one thread, and the database must outlive it.
class DuckSession {
 public:
  // Errors begin with `label`, and are of `kind` unless they are about the data.
  DuckSession(const DuckDatabase& database, Context context, ErrorKind kind, std::string label);

  const Context& context() const { return context_; }
  // Returns the number of rows changed.
  std::int64_t execute(const std::string& sql);
  // The result may hold only text, integers and booleans.
  std::vector<Row> query(const std::string& sql);
  std::unique_ptr<BatchStream> read(const std::string& sql);
  // Appends to a table of the main database, or to a temporary one if `catalog` is "temp".
  void append(const std::string& catalog, const TableName& table,
              std::shared_ptr<arrow::Schema> layout, BatchStream& rows);

  // Safe from any thread.
  void interrupt() const;

 private:
  class ResultStream;

  std::shared_ptr<AdbcStatement> new_statement();
  template <typename Function, typename... Args>
  void call(Function adbc_function, Args... args);
  [[noreturn]] void fail_with(std::string_view message) const;

  Context context_;
  ErrorKind kind_;
  std::string label_;
  std::shared_ptr<AdbcConnection> connection_;
  std::shared_ptr<void> on_cancel_;  // It is declared last, so that it is destroyed first.
};

}  // namespace floodmark
