#pragma once

#include "core/connector.h"
#include "core/uri.h"

namespace floodmark::sqlite {

System system();
std::shared_ptr<Connector> make_connector(const Uri& uri, const Context& context);

}  // namespace floodmark::sqlite
