#include "base/server_options.h"

#include <cstdlib>

#include "base/failure.h"

namespace floodmark {

std::optional<std::string> UriOptions::take(const std::string& name) {
  known_.push_back(name);
  std::optional<std::string> value;
  std::erase_if(unread_, [&](const auto& option) {
    if (option.first == name) value = option.second;
    return option.first == name;
  });
  return value;
}

std::optional<bool> UriOptions::take_switch(const std::string& name) {
  constexpr std::array<std::string_view, 4> kAnswers = {"0", "false", "1", "true"};
  const auto value = take(name);
  if (!value) return std::nullopt;
  return choose("value of " + name, lower(*value), kAnswers) >= kAnswers.size() / 2;
}

std::vector<std::pair<std::string, std::string>> UriOptions::take_all(std::string_view prefix) {
  std::vector<std::pair<std::string, std::string>> taken;
  std::erase_if(unread_, [&](const auto& option) {
    if (!option.first.starts_with(prefix)) return false;
    taken.emplace_back(option.first.substr(prefix.size()), option.second);
    return true;
  });
  return taken;
}

// The name is not repeated: in a mistyped URI it may be part of the password.
void UriOptions::finish(std::string_view system) const {
  if (unread_.empty()) return;
  refuse("the URI has an option that is unknown for {}.{} It takes: {}.", system,
         suggestion(unread_[0].first, known_), join(known_));
}

Endpoint Endpoint::of(const ServerAddress& address) {
  if (address.hosts.size() > 1) refuse("the URI names several hosts. Give one.");
  if (address.hosts.empty()) return {"localhost", ""};
  return {address.hosts[0].empty() ? "localhost" : address.hosts[0], address.ports[0]};
}

bool Endpoint::is_loopback() const {
  const bool is_number = host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || host == "::1" || (is_number && host.starts_with("127."));
}

std::string Endpoint::text() const {
  return (contains(host, ":") ? "[" + host + "]" : host) + (port.empty() ? "" : ":" + port);
}

std::string trusted_authorities() {
  if (const char* given = std::getenv("SSL_CERT_FILE")) return given;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  }
  return "";
}

}  // namespace floodmark
