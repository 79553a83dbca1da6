#pragma once

#include "contract/connector_kind.h"

namespace floodmark::cratedb {

ConnectorKind kind();

}  // namespace floodmark::cratedb
