// DuckDB's types as floodmark's, and back.
#pragma once

#include "data/batch.h"

namespace floodmark::duckdb {

// `name` is as DESCRIBE prints it.
Type parse_type(const std::string& name);
Type stored_type(const Type& type);

// False where two values may print alike: in a UNION, a VARIANT, or JSON inside a list or struct.
bool has_exact_text(const Type& type);

// SQL that DuckDB exports in the column's layout, except for a UUID, which comes as text.
std::string exported(const std::string& sql, const WireColumn& column);

}  // namespace floodmark::duckdb
