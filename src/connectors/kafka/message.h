#pragma once

#include "connectors/kafka/consumer.h"
#include "data/type.h"

namespace floodmark::kafka {

// Where a column's values come from.
enum class Part : std::uint8_t {
  kKey,
  kValue,
  kPartition,
  kOffset,
  kTimestamp,
  kHeaders,
  kField,    // A field of a JSON value.
  kDeletes,  // Whether the message is a tombstone that deletes its row.
};

// The columns are in the order of Part, up to kField.
Schema message_columns(const Settings& settings);

// These return nothing for a null key or value, which differs from an empty one.
std::optional<std::string_view> key_of(const rd_kafka_message_t& message);
std::optional<std::string_view> value_of(const rd_kafka_message_t& message);
// Returns milliseconds since 1970, or -1 if there is no timestamp.
inline std::int64_t timestamp_of(const rd_kafka_message_t& message) {
  return rd_kafka_message_timestamp(&message, nullptr);
}
// Returns a JSON array, since a name may repeat. Throws BadValue.
std::optional<std::string> headers_json(const rd_kafka_message_t& message);

}  // namespace floodmark::kafka
