#pragma once

#include "contract/connector_kind.h"
#include "floodmark/error.h"

namespace floodmark::duckdb {

ConnectorKind kind();

}  // namespace floodmark::duckdb
