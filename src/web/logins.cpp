#include "web/logins.h"

#include <arrow/util/base64.h>

#include "base/failure.h"
#include "base/unreachable.h"
#include "data/number_text.h"
#include "storage/object_store.h"

namespace floodmark::web {
namespace {

class FixedLogin : public Login {
 public:
  using Sign = std::function<void(Request&)>;
  FixedLogin(Names secrets, Sign sign) : secrets_(std::move(secrets)), sign_(std::move(sign)) {}

  void sign(Request& request, Client& client) override {
    for (const std::string& secret : secrets_) client.hide(secret);
    sign_(request);
  }

 private:
  Names secrets_;
  Sign sign_;
};

class OAuthLogin : public Login {
 public:
  explicit OAuthLogin(OAuth settings) : settings_(std::move(settings)) {}

  void sign(Request& request, Client& client) override {
    const std::scoped_lock lock(mutex_);
    if (std::chrono::steady_clock::now() >= expires_) get_token(client);
    set_pair(request.headers, "Authorization", header_);
  }

  bool renew(const Request& turned_down) override {
    const std::scoped_lock lock(mutex_);
    if (turned_down.headers.back().second == header_) expires_ = {};
    return true;
  }

 private:
  void get_token(Client& client) {
    Pairs form = settings_.grant();
    if (!refresh_token_.empty()) set_pair(form, "refresh_token", refresh_token_);
    std::string sent_token;
    for (const auto& [name, value] : form) {
      if (name != "grant_type" && name != "scope") client.hide(value);
      if (name == "refresh_token") sent_token = value;
    }
    const Request request{.label = "the request for an OAuth2 token",
                          .method = "POST",
                          .url = settings_.token_url,
                          .form = form_of(form)};
    const auto asked_at = std::chrono::steady_clock::now();
    const JsonText reply = client.ask(request);
    const std::string token = reply["access_token"].text();
    client.hide(token);
    if (token.empty())
      throw Error(
          ErrorKind::kSource,
          cannot_connect(ErrorKind::kSource,
                         fmt::format("the login server gave no access_token, and the error {}.",
                                     client.quoted(reply["error"].text()))));
    header_ = "Bearer " + token;
    const std::int64_t seconds = std::clamp<std::int64_t>(
        try_parse_integer(reply["expires_in"].text()).value_or(settings_.default_seconds), 0,
        kSecondsPerDay);
    expires_ = asked_at + std::chrono::milliseconds(seconds * 900);
    if (const std::string next = reply["refresh_token"].text();
        !sent_token.empty() && !next.empty() && next != sent_token) {
      if (refresh_token_.empty())
        client.context().warn(
            "the login server gave a new refresh token, and floodmark stores no secret. If the old "
            "one has ended, the next run cannot log in.");
      client.hide(refresh_token_ = next);
    }
  }

  OAuth settings_;
  std::mutex mutex_;
  std::string header_;
  std::string refresh_token_;  // The server has given it in place of the grant's.
  std::chrono::steady_clock::time_point expires_;
};

}  // namespace

std::shared_ptr<Login> key_in_header(std::string name, std::string prefix, std::string key) {
  // A key may begin with its scheme, as in "token abc".
  Names secrets = {key, key.substr(key.rfind(' ') + 1)};
  return std::make_shared<FixedLogin>(
      std::move(secrets),
      [name = std::move(name), prefix = std::move(prefix), key = std::move(key)](Request& request) {
        set_pair(request.headers, name, prefix + key);
      });
}

// A link to the next page may have the key already.
std::shared_ptr<Login> key_in_query(std::string name, std::string key) {
  Names secrets = {key};
  return std::make_shared<FixedLogin>(
      std::move(secrets), [name = std::move(name), key = std::move(key)](Request& request) {
        if (!contains(replace_all(request.url, "?", "&"), "&" + files::percent_encode(name) + "="))
          set_pair(request.query, name, key);
      });
}

std::shared_ptr<Login> basic_login(const std::string& user, const std::string& password) {
  const std::string encoded = arrow::util::base64_encode(user + ":" + password);
  // Many APIs take a key as the user.
  return std::make_shared<FixedLogin>(Names{user, password, encoded}, [encoded](Request& request) {
    set_pair(request.headers, "Authorization", "Basic " + encoded);
  });
}

std::shared_ptr<Login> oauth_login(OAuth settings) {
  return std::make_shared<OAuthLogin>(std::move(settings));
}

}  // namespace floodmark::web
