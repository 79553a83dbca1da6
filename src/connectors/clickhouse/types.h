// Maps ClickHouse's types to floodmark's, and back.
#pragma once

#include "data/type.h"

namespace floodmark::clickhouse {

Type parse_type(const std::string& declared);
// The result is Nullable unless `is_key`.
Type stored_type(const Type& type, bool is_key);
// Names the simplest ClickHouse type with this Arrow layout. For a UUID, that is String.
std::string arrow_name(const Type& type);
// Returns SQL that casts `sql` to arrow_name(type).
std::string exported(const std::string& sql, const Type& type);

bool is_nullable(const Type& type);
// Returns the type's name without Nullable and LowCardinality.
std::string inner_name(const Type& type);

}  // namespace floodmark::clickhouse
