#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/table_catalog.h"

namespace floodmark::mongodb {

// Searches the URI's database, or if it names none, all that the user may see.
std::vector<TableName> loaded_collections(const Address& address, const Context& context);
// Covers every database that the user may see, except the server's own.
std::vector<ListedTable> list_collections(const Address& address, const Context& context);

}  // namespace floodmark::mongodb
