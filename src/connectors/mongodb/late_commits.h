// Finds the writes that may yet commit documents below a cursor value that was just read.
#pragma once

#include "connectors/mongodb/client/client.h"
#include "contract/source.h"

namespace floodmark::mongodb {

// Why the open transactions and running writes cannot be listed. Empty if they can.
std::string why_transactions_are_hidden(const Client& client);
// Waits a moment for those that are open now, and returns the rest.
std::vector<OpenTransaction> lasting_transactions(const Client& client);

ServerClock clock_of(const Client& client);
// ObjectIds are in order only to the second, so lower ones may come until that of `id` has passed.
void wait_out_second_of(const Client& client, const Value& id);

}  // namespace floodmark::mongodb
