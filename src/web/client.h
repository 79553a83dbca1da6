// Sends requests to a web API, with retries, a rate limit, and limits on each reply. It is
// thread-safe.
//
// A URL may hold a secret anywhere, so no message shows more of one than its origin.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "base/server_options.h"
#include "data/json_value.h"
#include "data/time_text.h"
#include "net/curl.h"
#include "web/json_text.h"

namespace floodmark::web {

using Pairs = std::vector<std::pair<std::string, std::string>>;

// Gives the name this value alone.
void set_pair(Pairs& pairs, const std::string& name, std::string value);
// Returns name=value&name=value.
std::string form_of(const Pairs& pairs);

struct Reply {
  long status = 0;
  std::string url;  // It is where any redirects led.
  std::string body;
  std::map<std::string, std::string> headers;  // The names are in lower case.
  Instant asked_at;  // By the server's clock, the request was not yet sent then.

  bool is_success() const { return status >= 200 && status < 300; }
  std::string header(const std::string& name) const;
};

class Login;

struct Request {
  std::string label;  // It names the request in messages.
  std::string method = "GET";
  std::string url;
  Pairs query;
  Pairs headers;
  std::optional<JsonValue> json;
  std::optional<std::string> form;
  std::shared_ptr<Login> login;
  // If set, a request that may have reached the service is not sent again, since that has a cost.
  bool starts_work = false;
  // A reply for which this holds is returned, whatever its status. It may be null.
  std::function<bool(const Reply&)> is_ignored;

  std::string whole_url() const;
  std::string body() const { return json ? json->json() : form.value_or(""); }
};

class Client;

// It is thread-safe.
class Login {
 public:
  virtual ~Login() = default;

  virtual void sign(Request& request, Client& client) = 0;
  // The server turned down a request that sign() gave. Returns whether signing again may help.
  virtual bool renew(const Request& /*turned_down*/) { return false; }
};

struct Limits {
  std::int64_t requests_per_minute = 0;  // 0 is no limit.
  std::int64_t parallel = 4;
  std::int64_t retries = 5;
  std::int64_t reply_seconds = 600;
  std::int64_t reply_megabytes = 256;

  // Takes the options of the same names.
  void take(UriOptions& options);
};

class Client {
 public:
  Client(Context context, Limits limits) : context_(std::move(context)), limits_(limits) {}

  const Context& context() const { return context_; }
  const Limits& limits() const { return limits_; }

  // Fails unless the reply is a success or is ignored.
  Reply send(const Request& request) { return send(request, limits_.retries); }
  Reply send(const Request& request, std::int64_t retries);
  // Fails if the reply is not whole JSON.
  JsonText json_of(const Reply& reply, const Request& request) const;
  JsonText ask(const Request& request) { return json_of(send(request), request); }

  // Keeps a secret out of what quoted() gives.
  void hide(const std::string& secret);
  // Returns a server's words for a message. It may repeat what it was sent.
  std::string quoted(std::string said) const;

 private:
  class Pace;
  struct Attempt;

  std::shared_ptr<Pace> pace_of(const std::string& url);
  Attempt perform(const Request& request);
  Attempt perform_with_redirects(Request request);
  std::string complaint(const Reply& reply) const;

  Context context_;
  Limits limits_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Curl>> idle_;
  std::map<std::string, std::shared_ptr<Pace>> paces_;
  std::set<std::string> secrets_;
  std::atomic<bool> has_answered_ = false;  // Until then, an address that fails may be mistyped.
};

// Returns the absolute URL of a link or a redirect. Fails if it leaves the origin of `from`.
std::string url_within(const std::string& from, const std::string& link, const Request& request);
// Refuses a service's address that is neither https nor loopback. `option` names it.
std::string secure_url(const std::string& url, std::string_view option);

}  // namespace floodmark::web
