#pragma once

#include "contract/connector_kind.h"

namespace floodmark::delta {

ConnectorKind kind();

}  // namespace floodmark::delta
