// The ways to log in to a web API. Each has the client hide its secrets.
#pragma once

#include "web/client.h"

namespace floodmark::web {

std::shared_ptr<Login> key_in_header(std::string name, std::string prefix, std::string key);
std::shared_ptr<Login> key_in_query(std::string name, std::string key);
std::shared_ptr<Login> basic_login(const std::string& user, const std::string& password);

struct OAuth {
  std::string token_url;
  std::function<Pairs()> grant;  // It gives the form that asks for a token.
  std::int64_t default_seconds = 3600;
};
// Gets a token at the first request, before it expires, and when the server turns it down.
std::shared_ptr<Login> oauth_login(OAuth settings);

}  // namespace floodmark::web
