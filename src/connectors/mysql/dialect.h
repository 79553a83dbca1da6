#pragma once

#include "sql/dialect.h"

namespace floodmark::mysql {

const Dialect& dialect(bool is_mariadb);

// Adds a string in quotes, for the sql_mode that every Session has.
void append_quoted(std::string& sql, std::string_view bytes);

}  // namespace floodmark::mysql
