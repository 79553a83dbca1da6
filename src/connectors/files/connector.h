#pragma once

#include "contract/connector_kind.h"

namespace floodmark::files {

// Single files, globs and plain folders, wherever they are.
ConnectorKind kind();

}  // namespace floodmark::files
