#pragma once

#include "base/text.h"
#include "base/uri.h"

namespace floodmark {

// The options of a URI, which a connector takes one by one.
class UriOptions {
 public:
  explicit UriOptions(const ServerAddress& address) : unread_(address.options) {}

  // Returns the last value given under this name.
  std::optional<std::string> take(const std::string& name);
  std::optional<bool> take_switch(const std::string& name);
  // Takes the options whose names begin with `prefix`, and strips the prefix.
  std::vector<std::pair<std::string, std::string>> take_all(std::string_view prefix = "");
  // Refuses an option that was not taken.
  void finish(std::string_view system) const;

 private:
  std::vector<std::pair<std::string, std::string>> unread_;
  Names known_;
};

struct Endpoint {
  std::string host;
  std::string port;  // Empty if none was given.

  // Refuses several hosts. The default is localhost.
  static Endpoint of(const ServerAddress& address);
  bool is_loopback() const;
  std::string text() const;
};

// Returns the path of the CA bundle: SSL_CERT_FILE, else the system's, else "".
std::string trusted_authorities();

}  // namespace floodmark
