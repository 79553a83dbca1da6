// SQL functions that floodmark adds to its own SQLite connections, for what SQLite cannot compare
// exactly by itself. None is ever stored in a database.
//
//   floodmark_instant(x)           A time in any format as sortable UTC text; infinity as NULL.
//   floodmark_exact(x)             Equal only for values of one storage class and the same bytes.
//   floodmark_real(text)           The nearest double, which SQLite's own parser may miss.
//   floodmark_hash(x)              An integer.
//   floodmark_convert(x, declared) The value as a column of that declared type stores it.
//   COLLATE floodmark_decimal      Decimal text in numeric order, with NaN last.
#pragma once

#include <sqlite3.h>

#include <string>

#include "data/time_text.h"

namespace floodmark::sqlite {

// Returns SQLite's status.
int add_functions(sqlite3* database);

// Returns the text that floodmark_instant gives.
std::string sortable_text(const Instant& instant);

}  // namespace floodmark::sqlite
