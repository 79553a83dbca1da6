#pragma once

#include "contract/connector_kind.h"

namespace floodmark::influxdb {

ConnectorKind kind();

}  // namespace floodmark::influxdb
