#pragma once

#include "sql/dialect/literal_rows.h"

namespace floodmark::mysql {

// It throws BadValue for what the column would change without a warning.
LiteralWriter literal_writer(const WireColumn& column);

}  // namespace floodmark::mysql
