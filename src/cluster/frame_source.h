#pragma once

#include "contract/connector.h"

namespace floodmark {

// Makes a source that has these columns but cannot be read, since other processes hold its rows.
std::shared_ptr<Connector> make_frame_connector(const Schema& columns, const Context& context);

}  // namespace floodmark
