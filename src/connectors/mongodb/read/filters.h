// Renders windows and scopes as conditions of a $match.
#pragma once

#include "connectors/mongodb/client/document.h"
#include "contract/query.h"
#include "data/time_text.h"

namespace floodmark::mongodb {

Json filter_of(const CursorRange& range);
Json filter_of(const Scope& scope);
// Empty filters are skipped.
Json all_of(const std::vector<Json>& filters);

Document field_in(std::string_view field, const Document& values);
// Rounds down to a millisecond.
Json date_json(const Instant& instant);
Json regex_json(const std::string& pattern);

// Returns a regular expression for the time strings that sort correctly beside `example`.
std::string pattern_of_time(std::string_view example);

// Refuses invalid JSON. `what` names the text in the error.
Json parse_json(const std::string& text, std::string_view what);

}  // namespace floodmark::mongodb
