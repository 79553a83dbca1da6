// MariaDB Connector/C behind exceptions. Every session is in UTC and utf8mb4, with a fixed
// sql_mode.
#pragma once

#include <mysql.h>

#include "connectors/mysql/settings.h"
#include "sql/sql_connector.h"

namespace floodmark::mysql {

using Statement = std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)>;
using Result = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

class Session {
 public:
  Session(const Settings& settings, Context context, Purpose purpose);

  const Context& context() const { return context_; }
  const std::string& location() const { return location_; }
  bool is_mariadb() const;
  std::int64_t id() const { return static_cast<std::int64_t>(mysql_thread_id(connection_.get())); }

  std::int64_t execute(const std::string& sql);
  std::vector<Row> query(const std::string& sql);
  // For a statement that holds rows. It is not traced, and a warning fails it.
  void insert(const std::string& sql);
  Statement prepare(const std::string& sql);
  // Of the last statement; empty if it had none.
  std::string first_warning();

  [[noreturn]] void fail_with(MYSQL_STMT* statement) const;
  // Closes the socket. Safe from any thread.
  void interrupt() const { mariadb_cancel(connection_.get()); }

 private:
  void connect(const Settings& settings, Purpose purpose);
  Result run(const std::string& sql);
  [[noreturn]] void fail_with(unsigned code, std::string_view state,
                              std::string_view message) const;

  Context context_;
  ErrorKind kind_;
  std::string location_;
  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_{nullptr, mysql_close};
  std::shared_ptr<void> on_cancel_;  // Last, so that it is the first to go.
};

}  // namespace floodmark::mysql
