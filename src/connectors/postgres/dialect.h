#pragma once

#include "sql/dialect/write_dialect.h"

namespace floodmark::postgres {

const WriteDialect& dialect();

// The value as PostgreSQL prints it. A cast to text differs for some types, such as inet.
// Money is printed as a plain number.
std::string as_printed(const std::string& sql, const Type& type);

}  // namespace floodmark::postgres
