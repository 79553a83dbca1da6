#include "connectors/influxdb/session.h"

#include "core/failure.h"

namespace floodmark::influxdb {

using Json = nlohmann::json;

Settings Settings::parse(const Uri& uri) {
  const ServerAddress address = ServerAddress::parse(uri);
  UriOptions options(address);
  Settings settings{http::Server::of(address, options.take_switch("secure")),
                    options.take("bucket").value_or(address.database),
                    options.take("retention_policy").value_or("")};
  if (const auto token = options.take("token")) settings.server.authorization = "Token " + *token;
  options.take("org");  // omniload's. The token settles it.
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
    : parameters_{{"db", settings.database},
                  {"rp", settings.policy},
                  {"epoch", "ns"},
                  {"chunked", "true"},
                  {"chunk_size", "5000"}},
      client_(settings.server, context, ErrorKind::kSource, settings.location()) {}

void Session::start(const std::string& statement) {
  client_.context().trace(statement);
  client_.start("/query", parameters_, "q=" + percent_encode(statement),
                "application/x-www-form-urlencoded", http::Client::Repeat::kSafe);
  buffer_.clear();
  expects_more_ = true;
}

std::optional<Json> Session::next() {
  std::size_t end = buffer_.find('\n');
  while (end == std::string::npos) {
    const std::string piece = client_.next();
    const std::size_t start = buffer_.size();
    if (piece.empty() && trim(buffer_).empty()) {
      if (expects_more_) client_.fail_with(client_.status() == 200 ? "the reply ended early." : "");
      return std::nullopt;
    }
    end = buffer_.append(piece.empty() ? "\n" : piece).find('\n', start);
  }
  const std::string line = buffer_.substr(0, end);
  buffer_.erase(0, end + 1);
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
