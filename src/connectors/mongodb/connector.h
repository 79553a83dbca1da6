#pragma once

#include "contract/connector_kind.h"

namespace floodmark::mongodb {

ConnectorKind kind();

}  // namespace floodmark::mongodb
