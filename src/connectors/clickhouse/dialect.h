#pragma once

#include "sql/dialect.h"

namespace floodmark::clickhouse {

const Dialect& dialect();

}  // namespace floodmark::clickhouse
