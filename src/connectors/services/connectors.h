// Hosted services that are read through their web APIs.
#pragma once

#include "contract/connector_kind.h"

namespace floodmark::services {

ConnectorKind google_ads_kind();
ConnectorKind dune_kind();
ConnectorKind allium_kind();

}  // namespace floodmark::services
