#pragma once

#include "contract/connector_kind.h"

namespace floodmark::rest {

ConnectorKind kind();

}  // namespace floodmark::rest
