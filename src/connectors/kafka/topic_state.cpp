#include "connectors/kafka/topic_state.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"

namespace floodmark::kafka {

NLOHMANN_JSON_SERIALIZE_ENUM(KeyMatch, {{KeyMatch::kDiffers, "differs"},
                                        {KeyMatch::kAgrees, "agrees"},
                                        {KeyMatch::kUnseen, "unseen"}})

TopicState TopicState::parse(const std::string& text) {
  const std::size_t space = text.find(' ');
  const std::size_t line_end = text.find('\n');
  TopicState state{text.substr(0, space), text.substr(space + 1, line_end - space - 1)};
  if (line_end == std::string::npos) return state;
  try {
    const auto json = nlohmann::json::parse(text.substr(line_end + 1));
    for (const auto& entry : json.at("last")) state.last[entry.at(0)] = {entry.at(1), entry.at(2)};
    if (json.contains("key")) {
      state.key = json.at("key").get<Names>();
      state.key_match = json.at("message_key").get<KeyMatch>();
    }
  } catch (const nlohmann::json::exception&) {
    fail(ErrorKind::kDestination,
         "the table's state has a damaged record of the topic. Set the mark again with floodmark "
         "state set.");
  }
  return state;
}

std::string TopicState::text() const {
  nlohmann::json json = {{"last", nlohmann::json::array()}};
  for (const auto& [partition, entry] : last)
    json["last"].push_back({partition, entry.offset, entry.timestamp});
  if (key_match) json.update({{"key", key}, {"message_key", *key_match}});
  return fmt::format("{} {}\n{}", topic_id, fields, json.dump());
}

}  // namespace floodmark::kafka
