#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/source.h"
#include "contract/table_catalog.h"

namespace floodmark::mongodb {

// The URI's database, or if it names none, all that the user may see.
Names databases_of(const Client& client, const Address& address);
// Those of the databases that the user may see, without the server's own.
std::vector<ListedTable> list_collections(const Address& address, const Context& context);

}  // namespace floodmark::mongodb
