// Any database that has an ADBC or ODBC driver.
#pragma once

#include "core/connector.h"
#include "core/uri.h"

namespace floodmark::drivers {

// What a driver can do depends on the database behind it.
System postgres_system();
System other_system();
std::shared_ptr<Connector> make_connector(const Uri& uri, const Context& context);

}  // namespace floodmark::drivers
