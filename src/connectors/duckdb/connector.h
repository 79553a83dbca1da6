#pragma once

#include "contract/connector_kind.h"

namespace floodmark::duckdb {

ConnectorKind kind();

}  // namespace floodmark::duckdb
