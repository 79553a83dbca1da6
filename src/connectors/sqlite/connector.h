#pragma once

#include "contract/connector_kind.h"

namespace floodmark::sqlite {

ConnectorKind kind();

}  // namespace floodmark::sqlite
