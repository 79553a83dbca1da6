#include "connectors/iceberg/states.h"

#include "connectors/iceberg/catalog/metadata.h"

namespace floodmark::iceberg {
namespace {

constexpr int kStatesFormat = 1;

}  // namespace

std::string states_text(const lake::Snapshot& next, std::int64_t snapshot_id) {
  return Json{{"format", kStatesFormat},
              {"snapshot_id", snapshot_id},
              {"sequence_number", next.version},
              {"states", stored_state::to_json(next.states)}}
      .dump();
}

void read_states(const TableFiles& files, const Json& metadata, lake::Snapshot& table) {
  const Json latest = Json::parse(property(metadata, kStateKey, "null"));
  const Ancestry snapshots(metadata);
  const std::vector<const Json*> line =
      snapshots.from(member(current_snapshot(metadata), "snapshot-id"));
  const auto load = std::ranges::find_if(
      line, [](const Json* each) { return member(*each, "summary").contains(kLoadKey); });
  Json found;
  if (load != line.end() && (*load)->at("snapshot-id") != member(latest, "snapshot_id")) {
    const auto list = files.manifest_list(**load);
    if (list && list->header.contains(kStateKey)) found = Json::parse(list->header.at(kStateKey));
    table.has_old_state = true;
  } else if (load != line.end()) {
    found = latest;
  } else if (!line.empty() && !latest.is_null()) {
    // The load's snapshot has expired, unless the table was rolled back to before it, or replaced.
    const bool has_lost_ancestors = member(*line.back(), "parent-snapshot-id").is_number() ||
                                    snapshots.find(member(latest, "snapshot_id")) == nullptr;
    if (has_lost_ancestors &&
        member(latest, "sequence_number") < member(*line.back(), "sequence-number"))
      found = latest;
  }
  for (const Json* each : {&latest, &std::as_const(found)}) {
    if (!each->is_null() && each->at("format") != kStatesFormat)
      fail(ErrorKind::kDestination,
           "the Iceberg table at {} holds state of format {}, and this floodmark reads format {}. "
           "Upgrade it.",
           files.location(), each->at("format").dump(), kStatesFormat);
  }
  if (!latest.is_null()) table.state_version = latest.at("sequence_number");
  if (!found.is_null()) {
    table.states = stored_state::states_from(found.at("states"));
  } else if (!latest.is_null()) {
    table.states = stored_state::states_from(latest.at("states"));
    for (StoredState& state : table.states) state.checkpoint.clear();
    table.has_old_state = true;
  }
}

std::string column_lost_by_rollback(const Json& metadata) {
  const Ancestry snapshots(metadata);
  for (const Json* snapshot : snapshots.from(member(current_snapshot(metadata), "snapshot-id"))) {
    const Json& then =
        with_id(member(metadata, "schemas"), "schema-id", member(*snapshot, "schema-id"));
    for (const Json& field : current_schema(metadata).at("fields")) {
      const Json& former = with_id(member(then, "fields"), "name", field.at("name"));
      if (!former.is_null() && former.at("id") != field.at("id") &&
          with_id(then.at("fields"), "id", field.at("id")).is_null())
        return field.at("name");
    }
    if (member(*snapshot, "summary").contains(kLoadKey)) break;
  }
  return "";
}

}  // namespace floodmark::iceberg
