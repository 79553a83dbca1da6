// Connects to any database that has an ADBC or ODBC driver.
#pragma once

#include "contract/connector_kind.h"

namespace floodmark::drivers {

// What a driver can do depends on the database behind it.
ConnectorKind postgres_kind();
ConnectorKind other_kind();

}  // namespace floodmark::drivers
