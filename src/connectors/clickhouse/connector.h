#pragma once

#include "core/connector.h"
#include "core/uri.h"

namespace floodmark::clickhouse {

System system();
std::shared_ptr<Connector> make_connector(const Uri& uri, const Context& context);

}  // namespace floodmark::clickhouse
