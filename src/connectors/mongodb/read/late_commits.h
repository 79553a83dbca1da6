// Finds the writes that may yet commit documents below a cursor value that was just read.
#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/source.h"

namespace floodmark::mongodb {

// Returns why open transactions and running writes cannot be listed, or "" if they can.
std::string why_transactions_are_hidden(const Client& client);
// Waits a moment for the open transactions to end, and returns those that remain.
std::vector<OpenTransaction> list_open_transactions(const Client& client);

ServerClock clock_of(const Client& client);
// ObjectIds are ordered only to the second, so lower ones may come until `id`'s second ends.
void wait_out_second_of(const Client& client, const Value& id);

}  // namespace floodmark::mongodb
