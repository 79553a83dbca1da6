#pragma once

#include "connectors/mysql/client/session.h"

namespace floodmark::mysql {

Schema columns_of(const Statement& statement);

// Streams a SELECT in the binary protocol, whose floats are exact. Destroying the stream before its
// end closes the session.
std::unique_ptr<BatchStream> read_rows(Session& session, const std::string& sql,
                                       const WireSchema& columns, ReadOptions options);

}  // namespace floodmark::mysql
