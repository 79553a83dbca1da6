// An API wants its cursor back as it wrote it, such as 2025-03-01T10:00:00+02:00. A spelling is
// the JSON of such a value, with the digits of its time or number all zero.
#pragma once

#include "floodmark/value.h"
#include "web/json_text.h"

namespace floodmark::web {

std::string spelling_of(const JsonText& example);
// Rounds down to the digits that the spelling has. With none, a time is RFC 3339's, in UTC.
JsonText spelled(const Value& value, const std::string& spelling);
// Moves a number or a time outwards, by one of the least steps that the spelling surely has.
Value widened(const Value& value, const std::string& spelling, bool upwards);
// Guesses the kind of a value that the user typed.
Value value_of(const std::string& text);

}  // namespace floodmark::web
