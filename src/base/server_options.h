// Helps a connector take apart the address of one server.
#pragma once

#include "base/text.h"
#include "base/uri.h"

namespace floodmark {

// The options of a URI, which a connector takes one by one.
class UriOptions {
 public:
  explicit UriOptions(const ServerAddress& address) : left_(address.options) {}

  // The last value given under this name.
  std::optional<std::string> take(const std::string& name);
  std::optional<bool> take_switch(const std::string& name);
  // Those whose names begin with `prefix`, without it.
  std::vector<std::pair<std::string, std::string>> take_all(std::string_view prefix = "");
  // Refuses an option that was not taken.
  void finish(std::string_view system) const;

 private:
  std::vector<std::pair<std::string, std::string>> left_;
  Names known_;
};

struct Endpoint {
  std::string host;
  std::string port;  // Empty if none was given.

  // Refuses several hosts. With none, it is localhost.
  static Endpoint of(const ServerAddress& address);
  bool is_loopback() const;
  // host:port, or the host alone.
  std::string text() const;
};

// The file of the authorities that this machine trusts: SSL_CERT_FILE, else the system's. Empty if
// there is none.
std::string trusted_authorities();

}  // namespace floodmark
