#pragma once

#include "sql/dialect/literal_rows.h"

namespace floodmark::mysql {

// The writer throws BadValue for a value that the column would silently change.
LiteralWriter literal_writer(const WireColumn& column);

}  // namespace floodmark::mysql
