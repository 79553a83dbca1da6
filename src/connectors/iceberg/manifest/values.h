// Single values, as bounds and partitions have them: in Iceberg's binary form, and in Avro.
#pragma once

#include "connectors/iceberg/manifest/avro.h"
#include "data/type.h"

namespace floodmark::iceberg {

// These convert between a value's exact text and its binary form. A value that was written before
// its type was widened is read too.
std::string binary_of_text(const Type& type, const std::string& text);
std::string text_of_binary(const Type& type, std::string_view binary);
// Reads an int or a long.
std::int64_t integer_of_binary(std::string_view binary);
// Returns the fewest bytes that hold a decimal's digits.
std::string binary_of_digits(__int128_t digits);

// The datum must not be null.
std::string binary_of(const Datum& datum);
bool is_below(const Datum& a, const Datum& b);
// Returns bytes that are the same for equal partitions.
std::string key_of_partition(int spec_id, const Datum& partition);

// `id` tells apart the types that Avro needs a name for.
Json avro_type_of(const Type& type, int id);
std::string avro_value_of(const Type& type, const std::string& text);

}  // namespace floodmark::iceberg
