#pragma once

#include "contract/connector_kind.h"

namespace floodmark::kafka {

ConnectorKind kind();

}  // namespace floodmark::kafka
