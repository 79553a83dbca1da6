// libpq behind exceptions. Every session gets the settings that make values print alike everywhere.
#pragma once

#include <libpq-fe.h>

#include <atomic>
#include <memory>

#include "connectors/postgres/queries.h"
#include "core/uri.h"
#include "sql/sql_connector.h"

namespace floodmark::postgres {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

// The SET statements that every session begins with.
std::string session_settings(const Context& context, Purpose purpose);

class Session : public Queries {
 public:
  Session(const ServerAddress& address, Context context, Purpose purpose);

  const Context& context() const override { return context_; }
  std::string location() const;

  Result run(const std::string& sql);
  void perform(const std::string& sql) override { run(sql); }
  std::vector<Row> query(const std::string& sql) override;
  std::vector<Row> query_often(const std::string& sql, const Names& values) override;
  // The statement's columns, without running it.
  Result describe(const std::string& sql);

  // After run() of a COPY. A message stays valid until the next, and is empty at the end.
  std::string_view receive_copy();
  void send_copy(std::string_view bytes);
  void end_copy();

  // Ends a transaction, if one is open. False if the session is lost, busy, or may yet get a
  // cancel.
  bool come_to_rest();

  // Safe from any thread.
  void interrupt() const;

 private:
  void configure(Purpose purpose);
  Result checked(PGresult* raw);
  void finish_command();
  [[noreturn]] void fail_with(const PGresult* result) const;

  Context context_;
  ErrorKind kind_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> cancel_{nullptr, PQfreeCancel};
  std::unique_ptr<char, decltype(&PQfreemem)> message_{nullptr, PQfreemem};
  std::int64_t bytes_received_ = 0;
  std::map<std::string, std::string> prepared_;  // The names of statements, by their text.
  mutable std::atomic<bool> interrupted_ = false;
  std::shared_ptr<void> on_cancel_;  // Last, so that it is the first to go.
};

}  // namespace floodmark::postgres
