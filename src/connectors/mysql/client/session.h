// Wraps MariaDB Connector/C, and throws its errors. No call waits for ever on a silent server.
#pragma once

#include <mysql.h>

#include "connectors/mysql/client/errors.h"
#include "connectors/mysql/client/settings.h"
#include "connectors/mysql/client/watchdog.h"
#include "sql/sql_connector.h"

namespace floodmark::mysql {

using Statement = std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)>;
using Result = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

class Session {
 public:
  Session(const Settings& settings, Context context, Purpose purpose);

  const Context& context() const { return context_; }
  const std::string& location() const { return location_; }
  // Returns the server's connection id. A proxy gives its clients other ids.
  std::int64_t id() const { return id_; }
  // Returns SQL that gives id() in another session while this one lives, and then NULL. Unlike the
  // id, it cannot mean another session after a restart or on another server.
  std::string handle() const;
  // Whether the connection has failed, so that the session may live on in the server.
  bool is_broken() const { return is_broken_; }

  std::int64_t execute(const std::string& sql);
  std::vector<Row> query(const std::string& sql);
  // Runs a statement that holds row values. It is not traced, and a warning fails it.
  void insert(const std::string& sql);
  // Ends the session with this handle, if it still lives.
  void kill(const std::string& handle);

  Statement prepare(const std::string& sql);
  void start(const Statement& statement);
  // Returns 0, MYSQL_DATA_TRUNCATED or MYSQL_NO_DATA.
  int fetch(const Statement& statement);
  // Returns the last statement's first warning that may mean a changed value or a lost row, or "".
  std::string serious_warning();

  // Asks for the binlog from this place on. The session then serves only next_event().
  void request_binlog(const std::string& file, std::uint32_t offset, std::uint32_t replica_id,
                      bool with_annotations);
  // The bytes are valid until the next call.
  std::string_view next_event();

  // Takes the server's max_allowed_packet. The server hangs up on a longer statement.
  void limit_statements(std::size_t packet_bytes) { packet_bytes_ = packet_bytes; }

  [[noreturn]] void fail_with(MYSQL_STMT* statement);
  // Closes the socket. Safe from any thread.
  void interrupt() const { watchdog_->disconnect(); }

 private:
  struct Bare {};

  // Only connects. Such a session checks on a silent one, and is not checked on itself.
  Session(Settings settings, Context context, Purpose purpose, Bare bare);

  void connect();
  void on_silence(const std::function<bool()>& is_still_silent);
  void check_length(const std::string& sql) const;
  Result run(const std::string& sql);
  bool has_skipped_a_table();
  [[noreturn]] void fail_with_last();
  [[noreturn]] void fail_with(const Diagnostic& diagnostic);

  Settings settings_;
  Context context_;
  Purpose purpose_;
  std::string location_;
  std::string lock_name_ = "floodmark session " + random_id();
  std::atomic<std::int64_t> id_ = 0;
  std::atomic<bool> holds_lock_ = false;
  std::atomic<bool> has_stalled_ = false;
  bool is_broken_ = false;
  std::size_t packet_bytes_ = std::string::npos;
  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_{nullptr, mysql_close};
  std::unique_ptr<Watchdog> watchdog_;
  std::shared_ptr<void> on_cancel_;  // It is last, so that it is destroyed first.
};

}  // namespace floodmark::mysql
