#pragma once

#include "contract/connector.h"

namespace floodmark {

// A source with these columns whose rows other processes have, so that it cannot be read.
std::shared_ptr<Connector> make_frame_connector(const Schema& columns, const Context& context);

}  // namespace floodmark
