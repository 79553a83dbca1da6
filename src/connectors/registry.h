#pragma once

#include "contract/connector_kind.h"

namespace floodmark {

// Creates a URI's connector. An error names the URI as `what`, and never repeats its text.
std::shared_ptr<Connector> make_connector(std::string_view uri, const Context& context,
                                          std::string_view what);

const std::vector<ConnectorKind>& connector_kinds();
const ConnectorKind& kind_of(std::string_view uri);
// Returns the pattern for all the tables that the URI stands for.
std::string every_table_at(std::string_view uri);

}  // namespace floodmark
