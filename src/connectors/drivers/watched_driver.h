// Wraps a Driver so that no call waits for ever. After a stall timeout of silence, a second
// connection asks the server whether it is still working.
#pragma once

#include "connectors/drivers/driver.h"

namespace floodmark::drivers {

using OpenDriver = std::unique_ptr<Driver> (*)(const Settings&, const Context&, Purpose);

std::unique_ptr<Driver> open_watched(OpenDriver open, const Settings& settings,
                                     const Context& context, Purpose purpose);

}  // namespace floodmark::drivers
