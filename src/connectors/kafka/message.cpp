#include "connectors/kafka/message.h"

#include "base/failure.h"
#include "data/cell_json.h"

namespace floodmark::kafka {
namespace {

std::string_view bytes_of(const void* bytes, std::size_t size) {
  return {static_cast<const char*>(bytes), size};
}

}  // namespace

Schema message_columns(const Settings& settings) {
  const Type text{.kind = kText, .loose = true};  // Loose text lets --columns read the bytes.
  Schema columns = {{"key", text},
                    {"value", text},
                    {"partition", Type::integer(32)},
                    {"offset", Type::integer(64)},
                    {"timestamp", Type::of(kTimestampTz)},
                    {"headers", Type::of(kJson)}};
  for (Column& column : columns) column.name = settings.column(column.name);
  return columns;
}

std::optional<std::string_view> key_of(const rd_kafka_message_t& message) {
  if (message.key == nullptr) return std::nullopt;
  return bytes_of(message.key, message.key_len);
}

std::optional<std::string_view> value_of(const rd_kafka_message_t& message) {
  if (message.payload == nullptr) return std::nullopt;
  return bytes_of(message.payload, message.len);
}

std::optional<std::string> headers_json(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  const auto code = rd_kafka_message_headers(&message, &headers);
  if (code == RD_KAFKA_RESP_ERR__NOENT) return std::nullopt;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw BadValue("the headers are damaged");
  std::string json = "[";
  const char* name = nullptr;
  const void* value = nullptr;
  for (std::size_t i = 0, size = 0;
       rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
       ++i) {
    json += i == 0 ? R"({"key":)" : R"(,{"key":)";
    append_json_string(json, name);
    const std::string_view bytes = bytes_of(value, size);
    json += is_utf8(bytes) ? R"(,"value":)" : R"(,"hex":)";
    value == nullptr
        ? void(json += "null")
        : append_json_string(json, is_utf8(bytes) ? std::string(bytes) : to_hex(bytes));
    json += '}';
  }
  return json + "]";
}

}  // namespace floodmark::kafka
