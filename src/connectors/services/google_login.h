#pragma once

#include "web/client.h"

namespace floodmark::services {

// Takes the options of a user's refresh token, or of a service account's key.
std::shared_ptr<web::Login> google_login(UriOptions& options, const std::string& scope);

}  // namespace floodmark::services
