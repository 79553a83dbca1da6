#include "connectors/iceberg/catalog/rest_client.h"

#include "base/unreachable.h"
#include "base/uri.h"

namespace floodmark::iceberg {
namespace {

// Iceberg's own name for an option is taken too.
std::optional<std::string> take_either(UriOptions& options, const std::string& name,
                                       const std::string& other) {
  const auto first = options.take(name);
  const auto second = options.take(other);
  return first ? first : second;
}

bool is_header_safe(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

[[noreturn]] void fail_to_reach(ErrorKind kind, std::string_view cause) {
  throw Error(kind, cannot_connect(kind, cause));
}

}  // namespace

RestClient::RestClient(const ServerAddress& address, UriOptions& options, const Storage& storage,
                       const Context& context)
    : context_(context),
      token_(take_either(options, "token", "oauth_token")),
      credential_(options.take("credential")),
      scope_(options.take("scope").value_or("catalog")),
      wants_credentials_(!storage.has_credentials()),
      curl_(context) {
  if (address.user)
    refuse(
        "an iceberg+rest URI takes no user in front. Give the option token, or "
        "credential=ID:SECRET.");
  if (address.hosts.empty()) refuse("the URI names no catalog. Write iceberg+rest://host:port.");
  const Endpoint endpoint = Endpoint::of(address);
  const auto secure = options.take_switch("rest_use_ssl");
  const bool is_secure =
      options.take_switch("catalog_use_ssl").value_or(secure.value_or(!endpoint.is_loopback()));
  address_ = endpoint.text() + "/" + files::percent_encode(address.database, "/:");
  while (address_.ends_with('/')) address_.pop_back();
  root_ = (is_secure ? "https://" : "http://") + address_ + "/v1/";
  const auto token_url = take_either(options, "oauth2_server_uri", "oauth2-server-uri");
  token_url_ = token_url.value_or(root_ + "oauth/tokens");
  if (token_url && !token_url->starts_with("https://")) {
    const bool is_local = token_url->starts_with("http://") &&
                          Endpoint::of(ServerAddress::parse(Uri::parse(*token_url))).is_loopback();
    if (!is_local && !(token_url->starts_with("http://") && secure == false))
      refuse(
          "oauth2_server_uri must begin with https://, unless its host is loopback or "
          "rest_use_ssl=false.");
  }
  if (token_ && !is_header_safe(*token_))
    refuse("the option token has a line break, or another character that no token has.");
  const auto service = take_either(options, "signing_name", "rest.signing-name");
  const auto region = take_either(options, "signing_region", "rest.signing-region");
  const bool signs = lower(take_either(options, "sigv4", "rest.sigv4-enabled")
                               .value_or(service ? "true" : "false")) == "true";
  if (static_cast<int>(signs) + static_cast<int>(token_.has_value()) +
          static_cast<int>(credential_.has_value()) >
      1)
    refuse("give only one of token, credential and sigv4.");
  if (!signs) return;
  const auto known_region = files::aws_region(region ? region : storage.given("region"));
  if (!known_region) refuse("sigv4 needs the option signing_region or region.");
  signing_ = {service.value_or("execute-api"), *known_region};
  if (const auto id = storage.given("access_key_id"))
    signing_->keys = [keys = files::AwsKeys{*id, storage.given("secret_access_key").value_or(""),
                                            storage.given("session_token").value_or("")}] {
      return keys;
    };
}

Reply RestClient::perform(const std::string& url, const std::string* body, const Names& headers,
                          ErrorKind kind) {
  constexpr std::size_t kLongestReply = std::size_t{512} << 20;
  context_.cancel.throw_if_cancelled();
  curl_.begin(url);
  curl_.set(CURLOPT_ACCEPT_ENCODING, "");
  for (const std::string& header : headers) curl_.add_header(header);
  if (body != nullptr) {
    curl_.add_header("Expect:");
    curl_.set(CURLOPT_POSTFIELDS, body->data());
    curl_.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body->size()));
  }
  if (signing_) {
    if (!signing_->keys) signing_->keys = files::default_aws_keys(context_);
    curl_.add_header("x-amz-content-sha256: " + files::sha256(body != nullptr ? *body : ""));
    files::sign(curl_, signing_->keys(), signing_->region, signing_->service);
  }
  std::string text;
  const CURLcode code = curl_.perform(
      [&](std::string_view piece) {
        if (text.append(piece).size() > kLongestReply)
          fail(kind, "the catalog at {} gave a reply of over 512 MB.", address_);
      },
      kind, "the catalog at " + address_);
  const std::string cause =
      fmt::format("the catalog at {}: {}.", address_, curl_easy_strerror(code));
  if (code == CURLE_SSL_CONNECT_ERROR)
    fail_to_reach(kind, cause + " If it has no TLS, add rest_use_ssl=false to the URI.");
  if (code == CURLE_PEER_FAILED_VERIFICATION)
    fail_to_reach(kind, cause + " SSL_CERT_FILE can name the authority to trust.");
  if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_CONNECT)
    throw Unreachable(kind, cannot_connect(kind, cause));
  if (code != CURLE_OK) throw Error(kind, cause, Persistence::kTransient);
  return {curl_.info<long>(CURLINFO_RESPONSE_CODE), Json::parse(text, nullptr, false)};
}

void RestClient::log_in(ErrorKind kind) {
  const std::string& credential = credential_.value();
  const auto colon = credential.find(':');
  const std::string form = fmt::format(
      "grant_type=client_credentials&scope={}{}&client_secret={}", percent_encode(scope_),
      colon == std::string::npos ? "" : "&client_id=" + percent_encode(credential.substr(0, colon)),
      percent_encode(credential.substr(colon + 1)));
  const Reply reply = perform(token_url_, &form, {}, kind);
  const Json& token = member(reply.body, "access_token");
  if (reply.status >= 500 || reply.status == 429) fail_with(reply, "log in", kind);
  if (reply.status != 200 || !token.is_string() || !is_header_safe(token.get<std::string>()))
    fail_to_reach(kind,
                  "the catalog's login server turned down the credential: " + message_of(reply));
  token_ = token;
}

Reply RestClient::send(const std::string& path, const Json& body, ErrorKind kind) {
  constexpr long kTokenExpired = 419;
  const std::scoped_lock lock(mutex_);
  const std::string text = body.dump();
  context_.trace(fmt::format("{} /v1/{}", body.is_null() ? "GET" : "POST", path));
  for (bool is_fresh = false;; token_.reset()) {
    if (credential_ && !token_) {
      log_in(kind);
      is_fresh = true;
    }
    Names headers = {"Content-Type: application/json", "Accept: application/json"};
    if (wants_credentials_) headers.emplace_back("X-Iceberg-Access-Delegation: vended-credentials");
    if (token_) headers.push_back("Authorization: Bearer " + *token_);
    Reply reply = perform(root_ + path, body.is_null() ? nullptr : &text, headers, kind);
    if (reply.status != 401 && reply.status != kTokenExpired) return reply;
    if (!credential_ || is_fresh)
      fail_to_reach(
          kind,
          fmt::format("the catalog at {} turned down the login (token, credential or sigv4): {}",
                      address_, message_of(reply)));
  }
}

// A server may repeat what it was sent.
std::string RestClient::message_of(const Reply& reply) const {
  std::string message = fmt::format("HTTP status {}", reply.status);
  for (const Json& said :
       {member(reply.body, "error"), member(reply.body, "message"),
        member(reply.body, "error_description"), member(member(reply.body, "error"), "message")}) {
    if (said.is_string()) message = said;
  }
  const std::string secret =
      credential_.value_or("").substr(credential_.value_or("").find(':') + 1);
  const std::string session = signing_ && signing_->keys ? signing_->keys().token : "";
  for (const std::string& hidden : {token_.value_or(""), secret, percent_encode(secret), session}) {
    if (!hidden.empty()) message = replace_all(message, hidden, "***");
  }
  return excerpt(message, 400);
}

void RestClient::fail_with(const Reply& reply, const std::string& action, ErrorKind kind) const {
  const bool may_pass =
      reply.status == 429 || reply.status == 408 || (reply.status >= 500 && reply.status != 501);
  throw Error(kind,
              fmt::format("cannot {} at the catalog {}: {}", action, address_, message_of(reply)),
              may_pass ? Persistence::kTransient : Persistence::kPermanent);
}

}  // namespace floodmark::iceberg
