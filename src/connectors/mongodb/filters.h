// Windows and scopes as conditions of a $match.
#pragma once

#include "connectors/mongodb/client/document.h"
#include "contract/query.h"

namespace floodmark::mongodb {

Json filter_of(const CursorRange& range);
Json filter_of(const Scope& scope);
// Of those that are not empty.
Json all_of(const std::vector<Json>& filters);

// A regular expression for the times that sort in their true order among strings like this one.
std::string pattern_of_time(std::string_view example);

// Refuses text that is no JSON. `what` names it.
Json parse_json(const std::string& text, std::string_view what);

}  // namespace floodmark::mongodb
