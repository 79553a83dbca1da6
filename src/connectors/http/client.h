// POST requests to a database's HTTP interface, whose replies are read as they arrive.
#pragma once

#include <atomic>

#include "core/server_options.h"
#include "files/places/curl.h"
#include "floodmark/error.h"

namespace floodmark::http {

using Parameters = std::vector<std::pair<std::string, std::string>>;

// It may hold a password.
struct Server {
  Endpoint endpoint;
  bool is_secure = true;
  std::optional<std::string> user;
  std::string password;
  std::string authorization;  // A header's value, if there is no user.

  // TLS is on unless `secure` turns it off, or the host is this machine.
  static Server of(const ServerAddress& address, std::optional<bool> secure);
};

// One request at a time. Another start() drops what is left of the last.
class Client {
 public:
  // Errors begin with `label`.
  Client(Server server, Context context, ErrorKind kind, std::string label);
  Client(const Client&) = delete;  // libcurl holds its address.
  Client& operator=(const Client&) = delete;
  ~Client();

  const Context& context() const { return context_; }

  // libcurl sends a request again if a kept connection gives no reply, so one that must not run
  // twice gets a new connection.
  enum class Repeat : std::uint8_t { kSafe, kNever };
  void start(const std::string& path, const Parameters& parameters, std::string body,
             const std::string& content_type, Repeat repeat);
  // The next piece of the reply; empty at its end. A reply that breaks off is an error.
  std::string next();
  std::string rest();
  // Known after the first next().
  long status() const { return curl_.info<long>(CURLINFO_RESPONSE_CODE); }
  // Whether the reply is still coming. It drops what has come.
  bool is_open();

  // For a reply whose status is no success.
  [[noreturn]] void fail_with(std::string_view message,
                              Persistence persistence = Persistence::kPermanent) const;
  // Safe from any thread.
  void interrupt();

 private:
  void advance();

  Server server_;
  Context context_;
  ErrorKind kind_;
  std::string label_;
  files::Curl curl_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(),
                                                               curl_multi_cleanup};
  std::string body_;
  std::string received_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::optional<CURLcode> result_ = CURLE_OK;  // Empty while a request runs.
  std::atomic<bool> interrupted_ = false;
};

}  // namespace floodmark::http
