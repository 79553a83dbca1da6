// Wraps libpq, and throws its errors. Nothing that a session sets or creates outlives a
// transaction, so it works through a transaction pooler and harms no other client.
#pragma once

#include <mutex>

#include "connectors/postgres/client/queries.h"
#include "connectors/postgres/client/wire.h"

namespace floodmark::postgres {

// The sessions of one connector share this. It is thread-safe.
class Server {
 public:
  explicit Server(ServerAddress address) : address_(std::move(address)) {}

  const ServerAddress& address() const { return address_; }
  // The server may still hold the locks of a session whose connection was lost.
  void note_lost(const std::string& tag);
  Names take_lost();

 private:
  ServerAddress address_;
  std::mutex mutex_;
  Names lost_;
};

class Session : public Queries {
 public:
  Session(std::shared_ptr<Server> server, const Context& context, Purpose purpose);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  const Context& context() const final { return wire_.context(); }
  std::string location() const { return wire_.location(); }

  Result run(const std::string& sql);
  void perform(const std::string& sql) override { run(sql); }
  std::vector<Row> query(const std::string& sql) final;
  std::vector<std::vector<Row>> query_all(const Bundle& bundle) override;
  void transact(const std::function<void()>& work) final;
  // `values` are in the binary form of the type with this OID. Call it inside a transaction.
  Result run_binary(const std::string& sql, Oid type, const std::vector<std::string_view>& values);
  int server_version() const { return PQserverVersion(wire_.get()); }
  // Returns the statement's columns without running it. Call it inside a transaction.
  Result describe(const std::string& sql) { return wire_.describe(sql); }

  // Use the wire to move the data of a COPY that run() has begun, or to interrupt it.
  Wire& wire() { return wire_; }

  // Whether no transaction is open.
  bool is_idle() const;
  // Ends any open transaction. Returns false if the session is lost, busy, or may yet be cancelled.
  bool reset();

 private:
  void configure(Purpose purpose);
  void end_lost_sessions();
  bool is_working();
  Result send(const std::string& sql);
  std::vector<Result> run_untraced(const std::string& sql);

  std::shared_ptr<Server> server_;
  ErrorKind kind_;
  // The tag ends each transaction's application_name, so that another session can find this one.
  std::string tag_ = random_id().substr(0, 16);
  Wire wire_;
  std::string preamble_;  // Every transaction begins with this SQL.
  bool is_direct_ = false;
  int refused_probes_ = 0;
  std::map<std::string, std::string> prepared_;  // Maps SQL to its statement's name.
  int names_used_ = 0;
};

}  // namespace floodmark::postgres
