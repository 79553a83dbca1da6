// Runs statements over ClickHouse's HTTP interface.
#pragma once

#include <mutex>
#include <set>

#include "connectors/clickhouse/query_settings.h"
#include "sql/sql_connector.h"

namespace floodmark::clickhouse {

// The tokens of the locks that this connector has released. A server that missed the disconnect may
// still hold one. It is thread-safe.
class ReleasedLocks {
 public:
  void add(const std::string& token) {
    const std::scoped_lock lock(mutex_);
    tokens_.insert(token);
  }
  bool has(const std::string& token) const {
    const std::scoped_lock lock(mutex_);
    return tokens_.contains(token);
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::string> tokens_;
};

struct Settings {
  http::Server server;
  std::string database;
  std::shared_ptr<ReleasedLocks> released = std::make_shared<ReleasedLocks>();

  static Settings parse(const Uri& uri);
  std::string location() const;
};

class Connection {
 public:
  Connection(const Settings& settings, const Context& context, Purpose purpose);

  const Context& context() const { return client_.context(); }
  const Settings& settings() const { return settings_; }
  // Asks the server on first use.
  const QuerySettings& query_settings();

  std::vector<Row> query(const std::string& sql);
  // Returns nothing if the user lacks a grant.
  std::optional<std::vector<Row>> query_if_allowed(const std::string& sql);
  // Returns a one-column result as raw lines.
  Names lines(const std::string& sql);
  // Returns the client from which to read the reply.
  http::Client& stream(const std::string& sql);
  // Waits for any other statement with this id. `data` is sent after the SQL.
  std::vector<Row> write(const std::string& sql, const std::string& data, const std::string& id);
  // Starts a query on a new connection. Returns null if a query with this id is running.
  std::unique_ptr<http::Client> start_lock(const std::string& sql, const std::string& id);

  // Pins all later statements, except start_lock(), to one server behind a load balancer.
  void stay_on_one_replica();

 private:
  void check_has_no_limit();
  http::Parameters parameters(Statement statement, const std::string& id);
  void send(Statement statement, const std::string& body, const std::string& id);
  std::vector<Row> rows_of_reply();
  http::Activity activity(http::Client& second);

  Settings settings_;
  Purpose purpose_;
  http::Client client_;
  std::optional<QuerySettings> query_settings_;
  http::Parameters session_;
  std::string running_id_;
  std::string progress_;  // The running statement's row count at the last check.
};

}  // namespace floodmark::clickhouse
