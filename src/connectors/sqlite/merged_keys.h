// Finds keys that SQLite keeps apart, and that would be one key once they are converted.
#pragma once

#include "connectors/sqlite/source.h"

namespace floodmark::sqlite {

// `sql` selects the columns of `key`. Returns one of two keys that would merge.
std::optional<Names> find_merged_key(ValueConnection& connection, const std::string& sql,
                                     const WireSchema& key, const Context& context);

}  // namespace floodmark::sqlite
