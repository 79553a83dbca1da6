// POST requests to a database's HTTP interface, whose replies are read as they arrive.
#pragma once

#include <atomic>

#include "base/server_options.h"
#include "floodmark/error.h"
#include "net/curl.h"

namespace floodmark::http {

using Parameters = std::vector<std::pair<std::string, std::string>>;

// A Server may hold a password, so never print one.
struct Server {
  Endpoint endpoint;
  bool is_secure = true;
  std::optional<std::string> user;
  std::string password;
  std::string authorization;  // A header's value, if there is no user.

  std::vector<std::string> headers;  // Each request has these lines too.

  // TLS is on unless `secure` turns it off, or the host is loopback.
  static Server of(const ServerAddress& address, std::optional<bool> secure);
};

// What a second connection finds out about a request whose own connection is silent.
enum class Activity : std::uint8_t {
  kNone,      // The server is not running it, or does not answer.
  kPossible,  // The server answers, but cannot show progress. This earns only a limited wait.
  kCertain,
};

// One request at a time. Another start() drops the rest of the previous reply.
class Client {
 public:
  // Errors begin with `label`.
  Client(Server server, Context context, ErrorKind kind, std::string label);
  Client(const Client&) = delete;  // libcurl holds its address.
  Client& operator=(const Client&) = delete;
  ~Client();

  const Context& context() const { return context_; }

  // After each stall timeout of silence, `check` is given a second client to ask the server with.
  // An Error from it counts as kNone, as does having no check.
  void on_silence(std::function<Activity(Client&)> check) { check_ = std::move(check); }
  // From now on, even a request that must not run twice uses the kept connection, and so reaches
  // the same server behind a load balancer. It fails, as transient, if that has just been closed.
  void keep_connection() { keeps_connection_ = true; }
  // Call this if the server has answered on another connection.
  void expect_answer() { has_answered_ = true; }
  // The next request will open a new connection.
  void disconnect();

  // libcurl sends a request again if a kept connection gives no reply, so one that must not run
  // twice gets a new connection.
  enum class Repeat : std::uint8_t { kSafe, kNever };
  void start(const std::string& path, const Parameters& parameters, std::string body,
             const std::string& content_type, Repeat repeat);
  // Waits for the reply to begin, and gives its status.
  long await_status();
  // Returns the next piece of the reply, or "" at its end. A reply that breaks off is an error.
  std::string next();
  std::string rest();
  // Returns the next line without its newline, or nullopt at the end.
  std::optional<std::string> next_line();
  // Returns 0 until the reply has begun.
  long status() const { return curl_.info<long>(CURLINFO_RESPONSE_CODE); }
  // Returns the reply's Date header, in seconds since 1970.
  std::optional<std::int64_t> date() const;
  // Whether the reply is still coming. Discards what has arrived.
  bool is_open();

  // Throws for a reply with a failure status.
  [[noreturn]] void fail_with(std::string_view message,
                              Persistence persistence = Persistence::kPermanent) const;
  [[noreturn]] void fail_to_connect(std::string_view cause) const;
  // Safe from any thread.
  void interrupt() { interrupted_ = true; }

 private:
  void advance();
  void await_bytes();
  std::int64_t bytes_moved() const;
  Activity activity();
  [[noreturn]] void fail_in_transport();

  Server server_;
  Context context_;
  ErrorKind kind_;
  std::string label_;
  Curl curl_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(),
                                                               curl_multi_cleanup};
  std::string body_;
  std::string received_;
  std::string lines_;  // next_line()'s buffer. It has returned all before `line_start_`.
  std::size_t line_start_ = 0;
  std::function<Activity(Client&)> check_;
  bool keeps_connection_ = false;
  bool has_answered_ = false;
  int sends_left_ = 0;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::optional<CURLcode> result_ = CURLE_OK;  // Empty while a request runs.
  std::atomic<bool> interrupted_ = false;
};

}  // namespace floodmark::http
