#pragma once

#include "connectors/mysql/client/catalog.h"

namespace floodmark::mysql {

// Is SqlConnection::execute_in_circle(). The server checks a foreign key at each row, so if that
// fails, the statements run unchecked, and the tables are checked afterwards.
std::vector<std::int64_t> execute_in_circle(CatalogConnection& connection, const Names& statements,
                                            const std::vector<TableName>& tables);

}  // namespace floodmark::mysql
