#include "connectors/services/google_login.h"

#include <arrow/util/base64.h>
#include <openssl/pem.h>

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "base/file.h"
#include "web/logins.h"

namespace floodmark::services {
namespace {

constexpr const char* kGoogleTokenUrl = "https://oauth2.googleapis.com/token";

std::string base64_for_urls(std::string_view bytes) {
  return replace_all(
      replace_all(replace_all(arrow::util::base64_encode(bytes), "+", "-"), "/", "_"), "=", "");
}

std::shared_ptr<EVP_PKEY> private_key_in(const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  // The callback keeps OpenSSL from asking the terminal for a passphrase.
  return {PEM_read_bio_PrivateKey(
              input.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr),
          EVP_PKEY_free};
}

std::string signed_token(const nlohmann::json& claims, EVP_PKEY* key) {
  const std::string text =
      base64_for_urls(R"({"alg":"RS256","typ":"JWT"})") + "." + base64_for_urls(claims.dump());
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> signer(EVP_MD_CTX_new(),
                                                                       EVP_MD_CTX_free);
  std::size_t size = EVP_PKEY_get_size(key);
  std::string signature(size, '\0');
  if (EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key) != 1 ||
      EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size()) != 1)
    refuse("the service account's private_key cannot sign a token.");
  return text + "." + base64_for_urls(signature.substr(0, size));
}

std::shared_ptr<web::Login> service_account(const std::string& text, const std::string& scope,
                                            const std::optional<std::string>& token_url) {
  const auto file = nlohmann::json::parse(text, nullptr, false);
  const auto member = [&file](const char* name, const std::string& otherwise) -> std::string {
    return file.is_object() && file.value(name, nlohmann::json()).is_string()
               ? file.at(name).get<std::string>()
               : otherwise;
  };
  const std::shared_ptr<EVP_PKEY> key = private_key_in(member("private_key", ""));
  const std::string email = member("client_email", "");
  if (!key || email.empty())
    refuse(
        "the credentials are not a service account's JSON key, with client_email and private_key.");
  const std::string url = web::secure_url(token_url.value_or(member("token_uri", kGoogleTokenUrl)),
                                          "the key's token_uri");
  return web::oauth_login(
      {url, [=] {
         const std::int64_t now = Instant::now().seconds;
         const nlohmann::json claims = {
             {"iss", email}, {"scope", scope}, {"aud", url}, {"iat", now}, {"exp", now + 3600}};
         return web::Pairs{{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                           {"assertion", signed_token(claims, key.get())}};
       }});
}

}  // namespace

std::shared_ptr<web::Login> google_login(UriOptions& options, const std::string& scope) {
  web::Pairs form = {{"grant_type", "refresh_token"}};
  for (const char* name : {"client_id", "client_secret", "refresh_token"}) {
    if (const auto value = options.take(name)) form.emplace_back(name, *value);
  }
  const auto token_url = options.take("token_url");
  const auto path = options.take("credentials_path");
  const auto encoded = options.take("credentials_base64");
  if (form.size() == 4)
    return web::oauth_login({web::secure_url(token_url.value_or(kGoogleTokenUrl), "token_url"),
                             [form] { return form; }});
  if (encoded)
    return service_account(arrow::util::base64_decode(replace_all(*encoded, "\n", "")).ValueOr(""),
                           scope, token_url);
  if (!path)
    refuse(
        "Google Ads needs client_id, client_secret and refresh_token; or else credentials_path or "
        "credentials_base64.");
  const auto text = read_file(*path);
  if (!text) refuse("the file of credentials_path does not exist.");
  return service_account(*text, scope, token_url);
}

}  // namespace floodmark::services
