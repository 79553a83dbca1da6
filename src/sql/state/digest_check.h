#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

// Returns an aggregate that changes with any value in a table with these columns.
using DigestSql = std::function<std::string(const Schema& columns)>;

// Seals a table by a digest of its rows. This is sound only where nobody else can write during a
// load.
std::unique_ptr<EditCheck> digest_check(SqlConnection& connection, TableName table, DigestSql sql);

}  // namespace floodmark
