// Runs InfluxQL over HTTP, with replies in chunks.
#pragma once

#include <nlohmann/json.hpp>

#include "net/http_client.h"

namespace floodmark::influxdb {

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
  // Returns the next chunk's rows as arrays, or nothing at the end. Times are nanoseconds.
  std::optional<nlohmann::json> next();
  nlohmann::json query(const std::string& statement);
  // Returns the server's time at its last reply, in seconds since 1970.
  std::optional<std::int64_t> date() const { return client_.date(); }
  void interrupt() { client_.interrupt(); }

 private:
  void send(http::Client& client, const std::string& statement) const;
  http::Activity activity(http::Client& second) const;

  std::string database_;
  http::Parameters parameters_;
  http::Client client_;
  bool expects_more_ = false;
};

}  // namespace floodmark::influxdb
