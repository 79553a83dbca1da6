#pragma once

#include "contract/connector_kind.h"

namespace floodmark::clickhouse {

ConnectorKind kind();

}  // namespace floodmark::clickhouse
