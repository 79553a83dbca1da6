#pragma once

#include "contract/connector_kind.h"

namespace floodmark::postgres {

ConnectorKind kind();

}  // namespace floodmark::postgres
