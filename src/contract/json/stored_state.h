// A table's states as JSON, for a log to hold. docs/files.md describes the format.
#pragma once

#include <nlohmann/json.hpp>

#include "contract/destination.h"
#include "data/time_text.h"

namespace floodmark::stored_state {

using Json = nlohmann::ordered_json;

// Returns the member, or null if it is missing.
inline const Json& member(const Json& object, std::string_view name) {
  static const Json none;
  const auto found = object.find(name);
  return found != object.end() ? *found : none;
}

// Sets updated_at on each state that is not among those `found`.
inline std::vector<StoredState> dated(std::vector<StoredState> states,
                                      const std::vector<StoredState>& found) {
  for (StoredState& state : states) {
    if (std::ranges::find(found, state) == found.end())
      state.updated_at = Instant::now().text(true);
  }
  return states;
}

inline Json to_json(const std::vector<StoredState>& states) {
  Json json = Json::array();
  for (const auto& [source, checkpoint, load_ids, updated_at, runs] : states)
    json.push_back({{"source", source},
                    {"checkpoint_json", checkpoint},
                    {"load_ids", load_ids},
                    {"updated_at", updated_at},
                    {"runs_json", runs}});
  return json;
}

inline std::vector<StoredState> states_from(const Json& json) {
  std::vector<StoredState> states;
  for (const Json& state : json)
    states.push_back({state.at("source"), state.at("checkpoint_json"),
                      state.at("load_ids").get<Names>(), state.at("updated_at"),
                      state.value("runs_json", "")});
  return states;
}

}  // namespace floodmark::stored_state
