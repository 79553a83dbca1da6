#pragma once

#include "connectors/mysql/client/server.h"
#include "sql/dialect/write_dialect.h"

namespace floodmark::mysql {

const WriteDialect& dialect(const Server& server);

// Appends a string literal, escaped for the sql_mode that configure() sets.
void append_quoted(std::string& sql, std::string_view bytes);

}  // namespace floodmark::mysql
