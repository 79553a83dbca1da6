#pragma once

#include "sql/connection/reader.h"

namespace floodmark {

// Opens a table, view or query of any SQL engine. Fails if it does not exist.
std::unique_ptr<Source> open_sql_source(std::shared_ptr<SqlReader> connection, Relation relation);

}  // namespace floodmark
