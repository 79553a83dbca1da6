#pragma once

#include "contract/connector_kind.h"

namespace floodmark::mysql {

ConnectorKind kind();

}  // namespace floodmark::mysql
