#include "ingest/sighting.h"

namespace floodmark {

Sighting sighting_of(const Source& source, const Destination& destination,
                     const Recalled& recalled) {
  const auto address = [&destination](const std::string& location, const TableName& table) {
    const std::string name = to_string(table);
    return location + "#" + (destination.name_rules().ignores_case ? lower(name) : name);
  };
  Sighting sighting{source.relation(), address(source.location(), source.relation().table),
                    address(destination.location(), destination.table())};
  for (const StoredState& state : recalled.states) {
    if (!state.load_ids.empty()) sighting.load_ids.push_back(state.load_ids.back());
  }
  return sighting;
}

void check_is_current(const Sighting& sighting, const Recalled& recalled) {
  for (const StoredState& state : recalled.states) {
    if (!state.load_ids.empty() && !contains(sighting.load_ids, state.load_ids.back()))
      throw OutsideSnapshot("another run has loaded it since.");
  }
}

}  // namespace floodmark
