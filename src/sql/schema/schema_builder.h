#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

using Connect = std::function<std::unique_ptr<SqlConnection>()>;

// Is SchemaBuilder::build() for a SQL engine. Any thread may call `connect`.
void build_schemas(const Connect& connect, std::vector<OwedSchema>& tables, std::size_t jobs);

}  // namespace floodmark
