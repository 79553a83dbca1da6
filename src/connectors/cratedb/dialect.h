#pragma once

#include "sql/dialect/dialect.h"

namespace floodmark::cratedb {

const Dialect& dialect();
inline std::string text(std::string_view value) { return dialect().text_literal(value); }

}  // namespace floodmark::cratedb
