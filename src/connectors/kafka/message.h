// The parts of a message, as columns.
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
  kField,    // Of a JSON value.
  kDeletes,  // Whether the message is a tombstone that deletes its row.
};

// In the order of Part, up to kField.
Schema message_columns(const Settings& settings);

// Both are empty if the message has none, which differs from one of no bytes.
std::optional<std::string_view> key_of(const rd_kafka_message_t& message);
std::optional<std::string_view> value_of(const rd_kafka_message_t& message);
// In milliseconds since 1970, or -1 if it has none.
inline std::int64_t timestamp_of(const rd_kafka_message_t& message) {
  return rd_kafka_message_timestamp(&message, nullptr);
}
// A list, since a name may repeat. Throws BadValue.
std::optional<std::string> headers_json(const rd_kafka_message_t& message);

}  // namespace floodmark::kafka
