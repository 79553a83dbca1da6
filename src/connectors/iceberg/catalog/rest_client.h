// Sends requests to a REST catalog, with a bearer token, OAuth2's client credentials or SigV4.
#pragma once

#include "connectors/iceberg/catalog/storage.h"
#include "storage/s3.h"

namespace floodmark::iceberg {

struct Reply {
  long status = 0;
  Json body;  // It is discarded if it is not JSON.
};

// It follows no redirect, so a credential goes only to the hosts that the user named. Thread-safe.
class RestClient {
 public:
  RestClient(const ServerAddress& address, UriOptions& options, const Storage& storage,
             const Context& context);

  // Returns the host and the path, with no scheme.
  const std::string& address() const { return address_; }
  // `path` follows "/v1/". A request with a body is a POST. Throws unless the catalog answers.
  Reply send(const std::string& path, const Json& body, ErrorKind kind);
  std::string message_of(const Reply& reply) const;
  [[noreturn]] void fail_with(const Reply& reply, const std::string& action, ErrorKind kind) const;

 private:
  struct Signing {
    std::string service;
    std::string region;
    std::function<files::AwsKeys()> keys;
  };

  Reply perform(const std::string& url, const std::string* body, const Names& headers,
                ErrorKind kind);
  void log_in(ErrorKind kind);

  Context context_;
  std::string address_;
  std::string root_;
  std::optional<std::string> token_;
  std::optional<std::string> credential_;  // This is id:secret, or only a secret.
  std::string token_url_;
  std::string scope_;
  std::optional<Signing> signing_;
  bool wants_credentials_;
  std::mutex mutex_;
  Curl curl_;
};

}  // namespace floodmark::iceberg
