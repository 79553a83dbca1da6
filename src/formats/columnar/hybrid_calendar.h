// Spark before 3.0, and later ones in their legacy mode, count days by the Julian calendar until
// October 1582. For times before 1900 they also use a zone's standard offset of today, in place of
// the one that it had then. These give the day or the moment that has the same name in ISO 8601.
#pragma once

#include "data/time_text.h"

namespace floodmark::files {

// Days count from 1970-01-01. A 29 February that only the Julian calendar has becomes 1 March.
std::int64_t rebased_day(std::int64_t day);

// `zone` is the writer's, as a name or an offset. Throws BadValue if it is needed, and unknown.
Instant rebased_moment(Instant moment, const std::string& zone);

}  // namespace floodmark::files
