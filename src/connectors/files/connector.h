#pragma once

#include "contract/connector_kind.h"

namespace floodmark::files {

// Handles single files, globs and plain folders, in any object store.
ConnectorKind kind();

}  // namespace floodmark::files
