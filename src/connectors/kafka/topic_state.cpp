#include "connectors/kafka/topic_state.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"

namespace floodmark::kafka {

NLOHMANN_JSON_SERIALIZE_ENUM(KeyAgreement, {{KeyAgreement::kDiffers, "differs"},
                                            {KeyAgreement::kAgrees, "agrees"},
                                            {KeyAgreement::kUnseen, "unseen"}})

TopicState TopicState::parse(const std::string& text) {
  const std::size_t space = text.find(' ');
  const std::size_t line_end = text.find('\n');
  TopicState state{text.substr(0, space), text.substr(space + 1, line_end - space - 1)};
  if (line_end == std::string::npos) return state;
  try {
    const auto json = nlohmann::json::parse(text.substr(line_end + 1));
    for (const auto& stamp : json.at("last")) state.last[stamp.at(0)] = {stamp.at(1), stamp.at(2)};
    if (json.contains("key")) {
      state.key = json.at("key").get<Names>();
      state.agreement = json.at("message_key").get<KeyAgreement>();
    }
  } catch (const nlohmann::json::exception&) {
    fail(ErrorKind::kDestination,
         "the table's state has a damaged record of the topic. Give its mark to floodmark state "
         "set.");
  }
  return state;
}

std::string TopicState::text() const {
  nlohmann::json json = {{"last", nlohmann::json::array()}};
  for (const auto& [partition, stamp] : last)
    json["last"].push_back({partition, stamp.offset, stamp.timestamp});
  if (agreement) json.update({{"key", key}, {"message_key", *agreement}});
  return fmt::format("{} {}\n{}", topic_id, fields, json.dump());
}

}  // namespace floodmark::kafka
