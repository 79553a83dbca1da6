#pragma once

#include "data/batch.h"
#include "net/http_client.h"

namespace floodmark::clickhouse {

// Decodes the client's open reply. `found` has the columns' types before exported() cast them.
std::unique_ptr<BatchStream> read_arrow_reply(http::Client& client, Schema found,
                                              WireSchema columns);

// Throws the server's exception, if the reply holds one, or else the reply's text.
[[noreturn]] void fail_with_reply(const http::Client& client, std::string_view reply);

}  // namespace floodmark::clickhouse
