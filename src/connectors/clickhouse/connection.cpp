#include "connectors/clickhouse/connection.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "base/lock_wait.h"
#include "connectors/clickhouse/arrow_reply.h"

namespace floodmark::clickhouse {
namespace {

using Repeat = http::Client::Repeat;

constexpr std::string_view kIdTaken = "QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING";
// How many connections are tried until a load balancer picks the wanted replica.
constexpr int kMaxTries = 64;

void post(http::Client& client, const std::string& body, http::Parameters parameters,
          Repeat repeat) {
  parameters.emplace_back("default_format", "JSONCompactEachRow");
  client.start("/", parameters, body, "application/octet-stream", repeat);
}

}  // namespace

Settings Settings::parse(const Uri& uri) {
  const ServerAddress address = ServerAddress::parse(uri);
  UriOptions options(address);
  Settings settings{http::Server::of(address, options.take_switch("secure")),
                    address.database.empty() ? "default" : address.database};
  // Other loaders' URIs give the native protocol's port.
  std::string& port = settings.server.endpoint.port;
  if (port.empty() || port == "9000" || port == "9440")
    port = settings.server.is_secure ? "8443" : "8123";
  port = options.take("http_port").value_or(port);
  if (port.empty() || !std::ranges::all_of(port, is_digit)) refuse("http_port takes a number.");
  options.finish("ClickHouse");
  return settings;
}

std::string Settings::location() const {
  return fmt::format("clickhouse://{}/{}", server.endpoint.text(), database);
}

Connection::Connection(const Settings& settings, const Context& context, Purpose purpose)
    : settings_(settings),
      purpose_(purpose),
      client_(settings.server, context, error_kind(purpose), settings.location()) {
  client_.on_silence([this](http::Client& second) { return activity(second); });
}

const QuerySettings& Connection::query_settings() {
  if (query_settings_) return *query_settings_;
  running_id_ = random_id();
  post(client_, QuerySettings::discovery_sql(), {{"query_id", running_id_}}, Repeat::kSafe);
  const std::vector<Row> rows = rows_of_reply();
  if (rows.empty()) client_.fail_with("the user's profile hides rows. Remove its offset setting.");
  QuerySettings found(cell(rows[0], 0), purpose_ == Purpose::kSource);
  if (!found.can_lift_limit()) check_has_no_limit();
  return query_settings_.emplace(std::move(found));
}

// The server moves `limit` and `offset` into the query, so that system.settings shows them as 0.
void Connection::check_has_no_limit() {
  post(client_, "EXPLAIN SELECT name FROM system.settings", {}, Repeat::kSafe);
  for (const Row& step : rows_of_reply()) {
    if (contains(cell(step, 0), "Limit") || contains(cell(step, 0), "Offset"))
      refuse(
          "the user has the setting limit or offset fixed, so rows would be lost. Take it out of "
          "the user's profile, or let the user change it.");
  }
}

http::Parameters Connection::parameters(Statement statement, const std::string& id) {
  http::Parameters all = query_settings().for_statement(statement);
  all.emplace_back("query_id", id);
  if (statement == Statement::kQuery || statement == Statement::kWrite)
    all.emplace_back("wait_end_of_query", "1");
  if (purpose_ == Purpose::kSource) all.emplace_back("database", settings_.database);
  return all;
}

// The server rejects these requests before it runs them, so they are safe to resend.
void Connection::send(Statement statement, const std::string& body, const std::string& id) {
  http::Parameters all = parameters(statement, id);
  all.insert(all.end(), session_.begin(), session_.end());
  running_id_ = id;
  LockWait wait(context());
  for (int tries = 1;;) {
    post(client_, body, all, statement == Statement::kWrite ? Repeat::kNever : Repeat::kSafe);
    if (client_.await_status() == 200) return;
    const std::string reply = client_.rest();
    if (contains(reply, "(SESSION_NOT_FOUND)")) {
      if (++tries > kMaxTries)
        client_.fail_with("the replica that this run began on is unreachable.",
                          Persistence::kTransient);
      client_.disconnect();
    } else if (contains(reply, kIdTaken) || contains(reply, "(SESSION_IS_LOCKED)")) {
      // The server finishes a statement whose client is killed.
      wait.pause([] { return "a statement of an earlier run is still running on the table"; });
    } else {
      fail_with_reply(client_, reply);
    }
  }
}

// The server rejects a duplicate query id, so any user can test whether a query still runs.
http::Activity Connection::activity(http::Client& second) {
  const auto is_running = [&] {
    post(second, "SELECT 1", {{"query_id", running_id_}}, Repeat::kNever);
    return contains(second.rest(), kIdTaken);
  };
  for (int tries = 1; !is_running(); ++tries) {
    if (tries == kMaxTries || second.status() != 200) return http::Activity::kNone;
  }
  if (client_.status() == 0) return http::Activity::kCertain;
  // After its reply has begun, the query may be running only because it cannot send.
  post(second,
       fmt::format("SELECT read_rows FROM system.processes WHERE query_id = '{}'", running_id_), {},
       Repeat::kSafe);
  const std::string progress = second.rest();
  return second.status() == 200 && std::exchange(progress_, progress) != progress
             ? http::Activity::kCertain
             : http::Activity::kPossible;
}

std::vector<Row> Connection::rows_of_reply() {
  const std::string reply = client_.rest();
  std::vector<Row> rows;
  for (const std::string& line : split(reply, '\n')) {
    if (line.empty() && client_.status() == 200) continue;
    const auto cells = nlohmann::json::parse(line, nullptr, false);
    if (client_.status() != 200 || !cells.is_array()) fail_with_reply(client_, reply);
    Row& row = rows.emplace_back();
    for (const auto& cell : cells)
      row.push_back(cell.is_null()
                        ? std::nullopt
                        : std::optional(cell.is_string() ? cell.get<std::string>() : cell.dump()));
  }
  return rows;
}

std::vector<Row> Connection::query(const std::string& sql) {
  context().trace(sql);
  send(Statement::kQuery, sql, random_id());
  return rows_of_reply();
}

std::optional<std::vector<Row>> Connection::query_if_allowed(const std::string& sql) {
  try {
    return query(sql);
  } catch (const Error& error) {
    if (!contains(error.what(), "Not enough privileges") && !contains(error.what(), "(READONLY)"))
      throw;
    return std::nullopt;
  }
}

Names Connection::lines(const std::string& sql) {
  context().trace(sql);
  send(Statement::kQuery, sql + " FORMAT TSVRaw", random_id());
  return split(client_.rest(), '\n');
}

http::Client& Connection::stream(const std::string& sql) {
  context().trace(sql);
  send(Statement::kStream, sql, random_id());
  return client_;
}

std::vector<Row> Connection::write(const std::string& sql, const std::string& data,
                                   const std::string& id) {
  context().trace(sql);
  send(Statement::kWrite, data.empty() ? sql : sql + "\n" + data, id);
  return rows_of_reply();
}

std::unique_ptr<http::Client> Connection::start_lock(const std::string& sql,
                                                     const std::string& id) {
  auto client = std::make_unique<http::Client>(settings_.server, context(), error_kind(purpose_),
                                               settings_.location());
  client->expect_answer();
  http::Parameters all = parameters(Statement::kLock, id);
  all.insert(all.end(), {{"wait_end_of_query", "0"}, {"buffer_size", "1024"}});
  post(*client, sql, all, Repeat::kNever);
  if (client->await_status() == 200) return client;
  if (const std::string reply = client->rest(); !contains(reply, kIdTaken))
    fail_with_reply(*client, reply);
  return nullptr;
}

// A session exists on one server only, and session_check makes the others reject it.
void Connection::stay_on_one_replica() {
  if (!session_.empty()) return;
  client_.keep_connection();
  session_ = {{"session_id", random_id()}, {"session_timeout", "3600"}};
  query("SELECT 1");
  session_.emplace_back("session_check", "1");
}

}  // namespace floodmark::clickhouse
