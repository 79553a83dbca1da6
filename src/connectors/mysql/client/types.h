// Maps MySQL's types to floodmark's, and back.
#pragma once

#include <mysql.h>

#include "data/type.h"

namespace floodmark::mysql {

inline constexpr int kBytesPerCharacter = 4;

Type result_type(const MYSQL_FIELD& field);
// Takes a column's type from information_schema. A type that silently changes values, such as SET
// or FLOAT(7,2), accepts no other type.
Type column_type(const std::string& name, const std::string& collation);
// `collation` is the server's binary one. `characters` limits the length of a key's text.
Type stored_type(const Type& type, const std::string& collation, std::optional<int> characters);

// Returns the native name up to any bracket or space.
std::string base_name(const Type& type);

}  // namespace floodmark::mysql
