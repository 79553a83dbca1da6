#include "connectors/mongodb/client/operation_time.h"

#include <fmt/format.h>

#include "data/number_text.h"

namespace floodmark::mongodb {

OperationTime time_in(const Json& timestamp) {
  const Json& parts = timestamp.at("$timestamp");
  return parts.at("t").get<OperationTime>() << kCountBits | parts.at("i").get<OperationTime>();
}

Json timestamp_json(OperationTime time) {
  return {{"$timestamp", {{"t", time >> kCountBits}, {"i", static_cast<std::uint32_t>(time)}}}};
}

Json concern_at(OperationTime time) {
  return {{"level", "snapshot"}, {"atClusterTime", timestamp_json(time)}};
}

std::string position_of(OperationTime time) {
  return fmt::format("{:010}:{:010}", time >> kCountBits, static_cast<std::uint32_t>(time));
}

OperationTime time_at(const std::string& position) {
  const std::size_t colon = position.find(':');
  return static_cast<OperationTime>(parse_integer(position.substr(0, colon))) << kCountBits |
         static_cast<std::uint32_t>(parse_integer(position.substr(colon + 1)));
}

}  // namespace floodmark::mongodb
