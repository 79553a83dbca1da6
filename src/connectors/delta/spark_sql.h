#pragma once

#include "data/type.h"

namespace floodmark::delta {

enum class Use : std::uint8_t { kCheck, kValue };

// Translates an expression of Spark's SQL, as constraints and generated columns have them, into
// DuckDB's. It refuses whatever might mean something else there.
std::string from_spark_sql(const std::string& expression, const Schema& columns, Use use);

}  // namespace floodmark::delta
