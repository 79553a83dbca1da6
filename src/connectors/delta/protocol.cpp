#include "connectors/delta/protocol.h"

namespace floodmark::delta {
namespace {

constexpr int kReaderWithFeatures = 3;
constexpr int kWriterWithFeatures = 7;

// Older protocols imply these features, each from the writer version given.
constexpr std::array<std::pair<std::string_view, int>, 7> kImplied = {{{"appendOnly", 2},
                                                                       {"invariants", 2},
                                                                       {"checkConstraints", 3},
                                                                       {"changeDataFeed", 4},
                                                                       {"generatedColumns", 4},
                                                                       {"columnMapping", 5},
                                                                       {"identityColumns", 6}}};

Names features_of(const Json& protocol, Access access) {
  const bool writes = access == Access::kWrite;
  const int version = protocol.at(writes ? "minWriterVersion" : "minReaderVersion");
  const int with_features = writes ? kWriterWithFeatures : kReaderWithFeatures;
  if (version > with_features)
    return {fmt::format("{} version {}", writes ? "writer" : "reader", version)};
  const Json listed = member(protocol, writes ? "writerFeatures" : "readerFeatures");
  if (version == with_features) return listed.is_null() ? Names{} : listed.get<Names>();
  if (!writes) return version == 2 ? Names{"columnMapping"} : Names{};
  Names implied;
  for (const auto& [name, since] : kImplied) {
    if (since <= version) implied.emplace_back(name);
  }
  return implied;
}

// A table may allow a feature, and not use it.
bool is_lacking(const std::string& feature, const LogState& state, Access access) {
  static const Names known = {"allowColumnDefaults",  "appendOnly",
                              "changeDataFeed",       "checkConstraints",
                              "checkpointProtection", "clustering",
                              "columnMapping",        "deletionVectors",
                              "domainMetadata",       "generatedColumns",
                              "identityColumns",      "inCommitTimestamp",
                              "invariants",           "materializePartitionColumns",
                              "rowTracking",          "timestampNtz",
                              "typeWidening",         "typeWidening-preview",
                              "v2Checkpoint",         "vacuumProtocolCheck",
                              "variantShredding",     "variantShredding-preview",
                              "variantType",          "variantType-preview"};
  const auto is_in_schema = [&state](std::string_view text) {
    return contains(state.metadata.at("schemaString").get_ref<const std::string&>(), text);
  };
  if (feature.starts_with("icebergCompat") || feature.starts_with("icebergWriterCompat"))
    return access == Access::kRead || is_on(state, "delta.enableI" + feature.substr(1));
  if (feature.starts_with("collations")) return is_in_schema("\"__COLLATIONS\"");
  if (feature.starts_with("geospatial"))
    return is_in_schema("\"geometry(") || is_in_schema("\"geography(");
  return !contains(known, feature);
}

}  // namespace

bool supports(const Json& protocol, std::string_view feature) {
  return !protocol.is_null() && (contains(features_of(protocol, Access::kWrite), feature) ||
                                 contains(features_of(protocol, Access::kRead), feature));
}

Names lacking_features(const LogState& state, Access access) {
  Names features = features_of(state.protocol, access);
  std::erase_if(features,
                [&](const std::string& feature) { return !is_lacking(feature, state, access); });
  return features;
}

Json protocol_with(const Json& current, const Names& features) {
  Json protocol =
      current.is_null() ? Json{{"minReaderVersion", 1}, {"minWriterVersion", 2}} : current;
  Names readers = features_of(protocol, Access::kRead);
  Names writers = current.is_null() ? Names{} : features_of(protocol, Access::kWrite);
  if (is_within(features, readers)) return protocol;
  for (const std::string& feature : features) {
    if (!contains(readers, feature)) readers.push_back(feature);
    if (!contains(writers, feature)) writers.push_back(feature);
  }
  return {{"minReaderVersion", kReaderWithFeatures},
          {"minWriterVersion", kWriterWithFeatures},
          {"readerFeatures", readers},
          {"writerFeatures", writers}};
}

}  // namespace floodmark::delta
