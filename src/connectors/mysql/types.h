// MySQL's types as floodmark's, and back.
#pragma once

#include <mysql.h>

#include "data/type.h"

namespace floodmark::mysql {

inline constexpr int kBytesPerCharacter = 4;

// Of a result's column.
Type result_type(const MYSQL_FIELD& field);
// Of a table's column, from information_schema. A type that would change values without a word,
// such as SET or FLOAT(7,2), holds no other.
Type column_type(const std::string& name, const std::string& collation);
// `collation` is the server's exact one. `characters` is the most that a key's text may have.
Type stored_type(const Type& type, const std::string& collation, std::optional<int> characters);

// Its native name up to any bracket or space.
std::string base_name(const Type& type);

}  // namespace floodmark::mysql
