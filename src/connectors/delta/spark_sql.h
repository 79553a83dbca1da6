#pragma once

#include <string>

namespace floodmark::delta {

// Translates an expression of Spark's SQL, as constraints and generated columns have them, into
// DuckDB's. It refuses whatever might mean something else there.
std::string from_spark_sql(const std::string& expression);

}  // namespace floodmark::delta
