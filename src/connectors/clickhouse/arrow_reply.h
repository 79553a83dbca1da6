#pragma once

#include "data/batch.h"
#include "net/http_client.h"

namespace floodmark::clickhouse {

// The reply that the client has started on, whose columns are `found` as exported() gives them.
std::unique_ptr<BatchStream> read_arrow_reply(http::Client& client, Schema found,
                                              WireSchema columns);

// With the server's exception, if the reply holds one.
[[noreturn]] void fail_with_reply(const http::Client& client, std::string_view reply);

}  // namespace floodmark::clickhouse
