#pragma once

#include <string_view>

#include "core/connector.h"

namespace floodmark {

// The connector for a URI. Refuses a malformed one, naming it as `what` and never by its text.
std::shared_ptr<Connector> make_connector(std::string_view uri, const Context& context,
                                          std::string_view what);

// A source with these columns whose rows other processes have, so that it cannot be read.
std::shared_ptr<Connector> make_frame_connector(const Schema& columns, const Context& context);

System system_of(std::string_view uri);

}  // namespace floodmark
