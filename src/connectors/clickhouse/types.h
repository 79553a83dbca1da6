// ClickHouse's types as floodmark's, and back.
#pragma once

#include "data/type.h"

namespace floodmark::clickhouse {

Type parse_type(const std::string& declared);
// Nullable, unless it is for a key.
Type stored_type(const Type& type, bool is_key);
// The plainest type of ClickHouse's with this one's Arrow layout. A UUID's is text.
std::string arrow_name(const Type& type);
// An expression that gives Arrow a column's values in that type.
std::string exported(const std::string& sql, const Type& type);

bool is_nullable(const Type& type);
// Its name without Nullable and LowCardinality.
std::string inner_name(const Type& type);

}  // namespace floodmark::clickhouse
