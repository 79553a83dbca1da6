// Fits CREATE TABLE and ALTER TABLE to a server's limits. These depend on the whole row and on
// settings that most users cannot change, so a rejected statement is adapted and sent again.
#pragma once

#include "connectors/mysql/client/server.h"

namespace floodmark::mysql {

// A table with no key gets this invisible one, if the server requires a key.
inline constexpr std::string_view kSurrogateKey = "_floodmark_row_id";

bool defines_table(std::string_view sql);
// Runs such a statement, and returns the number of rows that it copied.
std::int64_t define_table(Session& session, const Server& server, std::string sql);

}  // namespace floodmark::mysql
