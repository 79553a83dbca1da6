// The settings that the client has, and that an endpoint may have too.
#pragma once

#include "connectors/rest/setting.h"
#include "web/paginator.h"

namespace floodmark::rest {

// Returns null for no login.
std::shared_ptr<web::Login> login_of(const Setting& auth);
web::Paginator paginator_of(const Setting& paginator);

}  // namespace floodmark::rest
