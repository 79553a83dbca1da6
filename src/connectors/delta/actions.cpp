#include "connectors/delta/actions.h"

#include "connectors/delta/protocol.h"
#include "connectors/delta/schema.h"
#include "connectors/delta/state_files.h"
#include "data/cell_text.h"
#include "data/json_value.h"

namespace floodmark::delta {
namespace {

constexpr const char* kRowTracking = "delta.rowTracking";

// The bounds may now be those of deleted rows. Their digits stay as they are.
std::string with_wide_bounds(const Json& statistics, std::int64_t rows) {
  JsonValue json{JsonValue::Kind::kObject};
  if (statistics.is_string() && Json::accept(statistics.get<std::string>()))
    json.items = JsonValue::parse(statistics.get<std::string>()).items;
  std::erase_if(json.items, [](const JsonValue& item) {
    return item.name == "numRecords" || item.name == "tightBounds";
  });
  json.items.push_back({JsonValue::Kind::kNumber, std::to_string(rows), "numRecords"});
  json.items.push_back({JsonValue::Kind::kTruth, "false", "tightBounds"});
  return json.json();
}

}  // namespace

Definition definition_after(const LogState& state, const lake::Change& change,
                            bool enables_vectors) {
  if (change.is_compaction) return {state.protocol, state.metadata};
  Names features;
  if (has_part(Type::structure(change.next.columns),
               [](const Type& part) { return part.kind == kTimestamp; }))
    features.emplace_back("timestampNtz");
  if (enables_vectors) features.emplace_back("deletionVectors");
  Definition after{protocol_with(state.protocol, features), state.metadata};
  Json& metadata = after.metadata;
  if (metadata.is_null()) {
    metadata = {{"id", canonical_text(Type::of(kUuid), change.id)},
                {"format", {{"provider", "parquet"}, {"options", Json::object()}}},
                {"createdTime", lake::now_in_milliseconds()}};
  }
  if (state.metadata.is_null() || !setting(state, kStateProperty).is_null())
    metadata["configuration"][kStateProperty] = state_property_text();
  if (enables_vectors && !is_on(state, "delta.enableDeletionVectors"))
    metadata["configuration"]["delta.enableDeletionVectors"] = "true";
  set_columns(metadata, after.protocol, change.next.columns, change.starts_over);
  if (change.starts_over) metadata["partitionColumns"] = change.next.partitioned_by;
  return after;
}

Json commit_info(const Log& log, const LogState& state, const std::string& operation,
                 Json parameters) {
  Json info = {{"timestamp", lake::now_in_milliseconds()},
               {"operation", operation},
               {"operationParameters", std::move(parameters)},
               {"engineInfo", "floodmark"}};
  if (supports(state.protocol, "inCommitTimestamp") &&
      is_on(state, "delta.enableInCommitTimestamps")) {
    std::int64_t time = info["timestamp"];
    for (const Json& action :
         log.actions_in(log.text_of(state.version).value_or(""), state.version)) {
      if (const Json& last = member(member(action, "commitInfo"), "inCommitTimestamp");
          last.is_number())
        time = std::max(time, last.get<std::int64_t>() + 1);
    }
    info["inCommitTimestamp"] = time;
  }
  return Json::object({{"commitInfo", info}});
}

// A remove must encode its path and its deletion vector exactly as the add did.
void Actions::remove(const Json& add, bool changes_data) {
  Json body = {{"path", add.at("path")},
               {"deletionTimestamp", now_},
               {"dataChange", changes_data},
               {"extendedFileMetadata", true},
               {"partitionValues", Json::object()}};
  for (const char* name :
       {"partitionValues", "size", "deletionVector", "baseRowId", "defaultRowCommitVersion"}) {
    if (!member(add, name).is_null()) body[name] = add.at(name);
  }
  push("remove", std::move(body));
}

void Actions::add_files(const lake::Change& change) {
  const bool tracks_rows =
      supports(state_.protocol, "rowTracking") && !is_on(state_, "delta.rowTrackingSuspended");
  std::int64_t last_row_id = -1;
  if (const auto domain = state_.domains.find(kRowTracking);
      tracks_rows && domain != state_.domains.end())
    last_row_id =
        Json::parse(domain->second.at("configuration").get<std::string>()).at("rowIdHighWaterMark");
  for (const lake::DataFile& file : change.added) {
    Json values = Json::object();
    for (const auto& [name, value] : file.partition) values[name] = value ? Json(*value) : Json();
    Json add = {{"path", files::percent_encode(file.entry.path.substr(root_.size() + 1), "/=")},
                {"partitionValues", values},
                {"size", file.entry.size},
                {"modificationTime", now_},
                {"dataChange", !change.is_compaction},
                {"stats", file.statistics}};
    if (tracks_rows)
      add.update(
          {{"baseRowId", last_row_id + 1}, {"defaultRowCommitVersion", change.next.version}});
    last_row_id += file.rows.value();
    push("add", std::move(add));
  }
  if (tracks_rows && !change.added.empty())
    push("domainMetadata", {{"domain", kRowTracking},
                            {"configuration", Json{{"rowIdHighWaterMark", last_row_id}}.dump()},
                            {"removed", false}});
}

std::vector<Json> Actions::of(const Log& log, const lake::Change& change, const Definition& after,
                              VectorFile& vectors) {
  const bool only_adds = change.removed.empty() && change.deletes.empty();
  actions_ = {change.is_compaction ? commit_info(log, state_, "OPTIMIZE", Json::object())
                                   : commit_info(log, state_, "WRITE",
                                                 {{"mode", only_adds ? "Append" : "Overwrite"}})};
  Json& info = actions_[0]["commitInfo"];
  info["isBlindAppend"] = only_adds && !change.read_the_table;
  if (supports(state_.protocol, "rowTracking"))
    info["tags"]["delta.rowTracking.preserved"] = only_adds ? "true" : "false";
  if (after.protocol != state_.protocol) push("protocol", after.protocol);
  if (after.metadata != state_.metadata) push("metaData", after.metadata);
  for (const lake::DataFile& file : change.removed)
    remove(*adds_.at(file.entry.path), !change.is_compaction);
  for (const auto& [file, positions] : change.deletes) {
    Json add = *adds_.at(file.entry.path);
    remove(add, true);
    add.update({{"dataChange", true},
                {"stats", with_wide_bounds(member(add, "stats"), file.rows.value())},
                {"deletionVector", vectors.add(positions)}});
    if (member(add, "partitionValues").is_null()) add["partitionValues"] = Json::object();
    push("add", std::move(add));
  }
  add_files(change);
  return std::move(actions_);
}

}  // namespace floodmark::delta
