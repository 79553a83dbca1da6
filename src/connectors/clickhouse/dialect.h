#pragma once

#include "sql/dialect/dialect.h"

namespace floodmark::clickhouse {

const Dialect& dialect();
inline std::string text(std::string_view value) { return dialect().text_literal(value); }
// Returns " FROM system.VIEW WHERE ...", which finds the rows that describe `table`.
std::string from_system(std::string_view view, const TableName& table);

}  // namespace floodmark::clickhouse
