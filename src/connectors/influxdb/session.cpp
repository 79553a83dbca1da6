#include "connectors/influxdb/session.h"

#include "base/failure.h"

namespace floodmark::influxdb {

using Json = nlohmann::json;

Settings Settings::parse(const Uri& uri) {
  const ServerAddress address = ServerAddress::parse(uri);
  UriOptions options(address);
  Settings settings{http::Server::of(address, options.take_switch("secure")),
                    options.take("bucket").value_or(address.database),
                    options.take("retention_policy").value_or("")};
  if (const auto token = options.take("token")) settings.server.authorization = "Token " + *token;
  options.take("org");  // omniload takes this option, but the token implies it.
  options.finish("InfluxDB");
  if (settings.database.empty())
    refuse("the URI names no database. Write influxdb://host:8086/database.");
  if (settings.server.endpoint.port.empty())
    settings.server.endpoint.port = settings.server.is_secure ? "443" : "8086";
  return settings;
}

std::string Settings::location() const {
  return fmt::format("influxdb://{}/{}{}", server.endpoint.text(), database,
                     policy.empty() ? "" : "/" + policy);
}

Session::Session(const Settings& settings, const Context& context)
    : database_(settings.database),
      parameters_{{"db", settings.database},
                  {"rp", settings.policy},
                  {"epoch", "ns"},
                  {"chunked", "true"},
                  {"chunk_size", "5000"}},
      client_(settings.server, context, ErrorKind::kSource, settings.location()) {
  client_.on_silence([this](http::Client& second) { return activity(second); });
}

void Session::send(http::Client& client, const std::string& statement) const {
  client.start("/query", parameters_, "q=" + percent_encode(statement),
               "application/x-www-form-urlencoded", http::Client::Repeat::kSafe);
}

// Queries have no id, and one that cannot send its rows is listed too, so the answer is never
// certain. InfluxDB 2 and 3 have no such list.
http::Activity Session::activity(http::Client& second) const {
  send(second, "SHOW QUERIES");
  const Json reply = Json::parse(second.rest(), nullptr, false);
  const Json::json_pointer listed("/results/0/series/0/values");
  if (second.status() >= 500) return http::Activity::kNone;
  if (!reply.is_object() || !reply.contains(listed)) return http::Activity::kPossible;
  const auto may_be_ours = [this](const Json& query) {
    return query.size() < 3 || (query[1] != "SHOW QUERIES" && query[2] == database_);
  };
  return std::ranges::any_of(reply.at(listed), may_be_ours) ? http::Activity::kPossible
                                                            : http::Activity::kNone;
}

void Session::start(const std::string& statement) {
  client_.context().trace(statement);
  send(client_, statement);
  expects_more_ = true;
}

std::optional<Json> Session::next() {
  const std::string line = client_.next_line().value_or("");
  if (line.empty()) {
    if (expects_more_) client_.fail_with(client_.status() == 200 ? "the reply ended early." : "");
    return std::nullopt;
  }
  Json chunk = Json::parse(line, nullptr, false);
  if (!chunk.is_object() || !chunk.contains("results"))
    client_.fail_with(chunk.is_object() ? chunk.value("error", line) : line);
  Json& result = chunk.at("results").at(0);
  if (result.contains("error")) client_.fail_with(result.at("error").get<std::string>());
  expects_more_ = result.value("partial", false);
  Json rows = Json::array();
  for (Json& series : result["series"]) {
    expects_more_ = expects_more_ || series.value("partial", false);
    for (Json& row : series["values"]) rows.push_back(std::move(row));
  }
  return rows;
}

Json Session::query(const std::string& statement) {
  start(statement);
  Json rows = Json::array();
  while (const auto chunk = next()) rows.insert(rows.end(), chunk->begin(), chunk->end());
  return rows;
}

}  // namespace floodmark::influxdb
