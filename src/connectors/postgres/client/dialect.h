#pragma once

#include "sql/dialect/write_dialect.h"

namespace floodmark::postgres {

const WriteDialect& dialect();

// Returns SQL for the value as PostgreSQL prints it, from which a cast to text differs for some
// types, such as inet. Money is printed as a plain number.
std::string as_printed(const std::string& sql, const Type& type);
// Wraps a SELECT so that the server prints, as text, each column that `is_printed` accepts.
std::string with_printed_columns(const std::string& select, const WireSchema& columns,
                                 const std::function<bool(const WireColumn&)>& is_printed);

}  // namespace floodmark::postgres
