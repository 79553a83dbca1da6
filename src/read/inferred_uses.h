// SQL over files sees each column as its inferred type, which the next file may change. Where the
// SQL's use of a column implies a type, that type wins.
#pragma once

#include <functional>

#include "data/type.h"

namespace floodmark {

// Rewrites the SQL. A number or JSON column that is concatenated, cast to text or compared with a
// word becomes `as_written`, so that 7 is not 007. A column with no values becomes NULL next to a
// number, since NULL fits any type.
std::string with_types_from_usage(const std::string& sql, const Schema& columns,
                                  const std::function<std::string(const Column&)>& as_written);

}  // namespace floodmark
