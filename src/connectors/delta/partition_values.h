// The log spells each file's partition values as text, which writers do not all do alike.
#pragma once

#include "connectors/delta/log.h"
#include "data/type.h"

namespace floodmark::delta {

// Refuses a name that is neither a zone of the tz database nor UTC.
void check_zone(const std::string& zone);

// Returns the value's exact text. `zone` is that of the table's writers, or "" if it is not known.
// `writer` names the program that wrote the data file.
std::optional<std::string> partition_text(const Json& value, const Column& column,
                                          const std::string& zone, const std::string& writer);

}  // namespace floodmark::delta
