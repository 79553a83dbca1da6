#pragma once

#include "contract/connector_kind.h"

namespace floodmark::iceberg {

ConnectorKind kind();

}  // namespace floodmark::iceberg
