#pragma once

#include "core/connector.h"
#include "floodmark/verify.h"

namespace floodmark {

// verify(), on connectors that are made already. It fills in the request's table names.
VerifyReport verify_between(VerifyRequest& request, Connector& from, Connector& to);

}  // namespace floodmark
