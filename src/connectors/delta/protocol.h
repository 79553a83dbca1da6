// Finds which Delta Lake features a table uses, and which types its columns have.
#pragma once

#include "connectors/delta/log.h"

namespace floodmark::delta {

// Returns the protocol's names for the features in use that floodmark lacks.
Names lacking_features(const LogState& state, Access access);
// Returns the protocol that these columns need, which is the current one if that will do.
Json protocol_for(const Json& current, const Schema& columns);

// A list, map or struct is JSON.
Type parse_type(const Json& type);
Type stored_type(const Type& type);
// Spells a stored type for the log. It keeps what `before` says of the fields that it had.
Json type_json(const Type& type, const Json& before);

inline Json fields_of(const LogState& state) {
  return Json::parse(state.metadata.at("schemaString").get<std::string>()).at("fields");
}

}  // namespace floodmark::delta
