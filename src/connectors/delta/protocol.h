// Finds which Delta Lake features a table has, and which of them floodmark lacks.
#pragma once

#include "connectors/delta/log.h"

namespace floodmark::delta {

// Whether the protocol allows a feature. The table need not use it.
bool supports(const Json& protocol, std::string_view feature);
// Returns the protocol's names for the features in use that floodmark lacks.
Names lacking_features(const LogState& state, Access access);
// Returns a protocol that has these features of readers and writers, which is `current` if that
// has.
Json protocol_with(const Json& current, const Names& features);

}  // namespace floodmark::delta
