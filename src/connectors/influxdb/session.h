// InfluxQL over HTTP, with replies in chunks.
#pragma once

#include <nlohmann/json.hpp>

#include "connectors/http/client.h"

namespace floodmark::influxdb {

// What an influxdb:// URI says.
struct Settings {
  http::Server server;
  std::string database;
  std::string policy;

  static Settings parse(const Uri& uri);
  std::string location() const;
};

class Session {
 public:
  Session(const Settings& settings, const Context& context);

  void start(const std::string& statement);
  // The next chunk's rows, as arrays. Times are nanoseconds. Nothing at the end.
  std::optional<nlohmann::json> next();
  // Starts it, and gives all its rows.
  nlohmann::json query(const std::string& statement);
  void interrupt() { client_.interrupt(); }

 private:
  http::Parameters parameters_;
  http::Client client_;
  std::string buffer_;
  bool expects_more_ = false;
};

}  // namespace floodmark::influxdb
