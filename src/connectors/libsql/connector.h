#pragma once

#include "contract/connector_kind.h"

namespace floodmark::libsql {

ConnectorKind kind();

}  // namespace floodmark::libsql
