#include "connectors/mongodb/capture/change_log.h"

#include "base/failure.h"
#include "base/lock_wait.h"
#include "connectors/mongodb/capture/document_cells.h"
#include "connectors/mongodb/capture/event_stream.h"
#include "connectors/mongodb/read/late_commits.h"
#include "contract/connector.h"

namespace floodmark::mongodb {
namespace {

constexpr std::string_view kHistoryKind = "oplog";
constexpr int kLeastWireVersion = 17;  // That of 6.0.
constexpr std::uint32_t kUnauthorized = 13;
constexpr std::uint32_t kTimeIsUp = 50;
constexpr std::chrono::milliseconds kProbeWait{50};

struct CollectionDefinition {
  std::string uuid;
  Discoveries::Found found;

  std::string text() const {
    return Json::array({uuid, found.revision, found.new_fields, found.first_json})
        .dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  static CollectionDefinition parse(const std::string& text) {
    try {
      const Json json = Json::parse(text);
      return {json.at(0), {json.at(1), json.at(2), json.at(3)}};
    } catch (const Json::exception&) {
      fail_damaged_place();
    }
  }
};

class ClusterSnapshot : public HeldSnapshot {
 public:
  ClusterSnapshot(OperationTime time, bool is_exact) : time_(time), is_exact_(is_exact) {}

  const std::vector<OpenTransaction>& open_transactions() const override { return none_; }
  std::string share(const Relation& relation) const override {
    return is_exact_ || relation.needs_one_instant ? position_of(time_) : "";
  }

 private:
  OperationTime time_;
  bool is_exact_;
  std::vector<OpenTransaction> none_;
};

class Oplog : public ChangeLog {
 public:
  Oplog(SourceTerms terms, Context context, LogOptions options,
        std::shared_ptr<Discoveries> discoveries)
      : terms_(std::move(terms)),
        context_(std::move(context)),
        options_(std::move(options)),
        discoveries_(std::move(discoveries)) {}

  const LogOptions& options() const override { return options_; }
  std::string location() override { return terms_.address.location; }
  TableName resolve(const TableName& table) override { return terms_.address.resolve(table); }

  Names missing_rights() override {
    if (client().topology() == Topology::kStandalone)
      return {
          "the server is standalone, and has no oplog. Restart it with --replSet, and run "
          "rs.initiate()"};
    if (hello().value("maxWireVersion", 0) < kLeastWireVersion)
      return {"the server is older than MongoDB 6.0. Upgrade it"};
    return {};
  }

  SlotState slot_state() override {
    refusals_.clear();
    carried_.clear();
    is_discarded_.clear();
    // A router does not tell when a shard has restarted.
    const Json::json_pointer process("/topologyVersion/processId/$oid");
    history_ =
        fmt::format("{} {}", kHistoryKind,
                    client().topology() == Topology::kSharded ? "-" : hello().value(process, "-"));
    return {.exists = true, .history = history_};
  }

  std::vector<LoggedTable> examine(const std::vector<TableName>& tables) override {
    const std::map<std::string, Json> entries = describe(tables);
    std::vector<LoggedTable> found;
    std::vector<TableName> watched;
    for (const TableName& name : tables) {
      const auto entry = entries.find(to_string(name));
      found.push_back(entry != entries.end() ? examine(name, entry->second) : LoggedTable{name});
      if (found.back().definition.empty() || !found.back().obstacle.empty()) continue;
      watched.push_back(name);
      carried_.insert(to_string(name));
    }
    check_may_watch(watched);
    for (LoggedTable& table : found) table.refusal = refusals_[to_string(table.name)];
    return found;
  }

  LogPosition end() override { return position_of(cut_ = now() + 1); }

  Lineage trace(const LoggedTable& table, const LogPlace& place) override {
    if (!place.history.starts_with(kHistoryKind)) return Lineage::unrelated();
    const std::string definition =
        table.identity.empty() ? examine({table.name}).at(0).definition : table.definition;
    if (definition.empty() || CollectionDefinition::parse(definition).uuid !=
                                  CollectionDefinition::parse(place.definition).uuid)
      return {"another collection has taken its name", false};
    if (!refusals_[to_string(table.name)].empty()) return {};
    if (time_at(place.position) > now() + 1) return Lineage::forked();
    const auto [known, is_new] = is_discarded_.try_emplace(place.position);
    if (is_new)
      known->second =
          first_event(table.name, time_at(place.position) - 1, false) == Probe::kDiscarded;
    if (known->second) return Lineage::discarded();
    // A server that was restored has restarted, and lacks the table's last change.
    const bool may_be_restored = place.history != history_ || history_.ends_with('-');
    const bool has_witness = place.last_change.micros != LoggedCommit::kNoTime;
    if (!has_witness && place.history != history_)
      return {.doubt =
                  "the server has restarted or failed over, and the table has had no change that "
                  "could rule out a restore"};
    return may_be_restored && has_witness &&
                   first_event(table.name, time_at(place.last_change.position), true) ==
                       Probe::kNone
               ? Lineage::forked()
               : Lineage{};
  }

  Drift drift(const std::string& former, const std::string& definition,
              const Names& /*key*/) override {
    const auto was = CollectionDefinition::parse(former);
    const auto [uuid, found] = CollectionDefinition::parse(definition);
    if (was.uuid != uuid)
      return {.gap = "another collection has taken its name", .is_logged_throughout = false};
    Drift drift{.new_columns = found.new_fields,
                .is_reshaped = !found.revision.empty() && found.revision != was.found.revision};
    if (drift.is_reshaped && found.first_json != was.found.first_json && !found.first_json.empty())
      drift.doubt =
          fmt::format("field \"{}\" has become JSON, in which null is a value", found.first_json);
    return drift;
  }

  std::int64_t bytes_between(const LogPosition& /*from*/,
                             const LogPosition& /*to*/) const override {
    return 0;
  }
  std::optional<double> seconds_between(const LogPosition& from,
                                        const LogPosition& to) const override {
    return static_cast<double>(time_at(to) >> kCountBits) -
           static_cast<double>(time_at(from) >> kCountBits);
  }

  std::optional<CaptureStatus> measure() override {
    return CaptureStatus{.position = position_of(now() + 1)};
  }

  std::optional<CaptureStatus> status() override {
    std::optional<CaptureStatus> found = measure();
    if (client().topology() == Topology::kSharded) return found;
    try {
      const auto size = client()
                            .aggregate({"local", "oplog.rs"},
                                       {{{"$collStats", {{"storageStats", Json::object()}}}},
                                        {{"$project", {{"size", "$storageStats.size"}}}}})
                            .next_copy();
      found->retained_bytes = size ? size->json().value("size", std::int64_t{0}) : 0;
    } catch (const ServerError& error) {
      if (error.code() != kUnauthorized) throw;
    }
    return found;
  }

  // A copy that outlasts a snapshot is made without one. It then has later states of some
  // documents, and their changes follow.
  LogSnapshot snapshot(const std::vector<Relation>& /*relations*/,
                       std::chrono::milliseconds /*patience*/) override {
    const bool is_exact = !*terms_.has_outlasted_snapshot;
    const LogPosition position = end();
    return {std::make_unique<ClusterSnapshot>(cut_ - 1, is_exact),
            {position, clock_of(client()).micros},
            std::string(is_exact ? "" : kInexactCopy)};
  }

  std::unique_ptr<Source> open_source(Connector& connector, const Relation& relation) override {
    // Only a collection that follows the log needs the snapshot, and not every other can be read in
    // one.
    Relation own = relation;
    if (own.is_query() || !carried_.contains(to_string(resolve(own.table)))) own.snapshot.clear();
    return own.is_query() ? connector.open_source(own)
                          : mongodb::open_source(terms_, connector.context(), own, "");
  }

  std::unique_ptr<ChangeStream> open(const std::vector<FollowedTable>& tables,
                                     const LogPosition& start) override {
    const bool has_post_images = std::ranges::any_of(tables, [this](const FollowedTable& table) {
      return with_post_images_.contains(to_string(table.name));
    });
    return open_stream(terms_, context_, {tables, time_at(start), cut_, now() + 1, has_post_images},
                       discoveries_);
  }

  std::unique_ptr<CellDecoder> decoder(const LoggedTable& /*table*/,
                                       const std::vector<std::size_t>& /*origins*/,
                                       const WireSchema& columns) override {
    return make_cell_decoder(columns);
  }

 private:
  enum class Probe : std::uint8_t { kDiscarded, kFound, kNone };

  const Client& client() {
    if (!client_) client_.emplace(terms_.address, context_, ErrorKind::kSource);
    return *client_;
  }

  Json hello() { return client().run("admin", {{"hello", 1}}); }

  // A router has heard from every shard, in check_may_watch().
  OperationTime now() {
    const Json reply = hello();
    return time_in(client().topology() == Topology::kSharded
                       ? reply.at("$clusterTime").at("clusterTime")
                       : reply.at("operationTime"));
  }

  std::map<std::string, Json> describe(const std::vector<TableName>& tables) {
    std::map<std::string, Names> names;
    for (const TableName& table : tables) {
      if (!table.name.empty()) names[table.schema].push_back(table.name);
    }
    std::map<std::string, Json> entries;
    for (const auto& [database, own] : names) {
      try {
        const Json reply = client().run(
            database, {{"listCollections", 1}, {"filter", {{"name", {{"$in", own}}}}}});
        if (reply.at("cursor").at("id") != 0)
          fail(ErrorKind::kSource, "database {} has too many collections to list.", database);
        for (const Json& entry : reply.at("cursor").at("firstBatch"))
          entries[to_string(TableName{database, entry.at("name")})] = entry;
      } catch (const ServerError& error) {
        if (error.code() != kUnauthorized) throw;
        for (const std::string& name : own)
          refusals_[to_string(TableName{database, name})] = grant_for(database);
      }
    }
    return entries;
  }

  LoggedTable examine(const TableName& name, const Json& entry) {
    if (entry.at("type") != "collection") return {name};
    LoggedTable table{
        name, CollectionDefinition{entry.at(Json::json_pointer("/info/uuid/$binary/base64")),
                                   discoveries_->about(name)}
                  .text()};
    table.unique = {table.identity = {"_id"}};
    table.has_primary_key = table.is_published = true;
    if (entry.value(Json::json_pointer("/options/capped"), false))
      table.obstacle = "it is capped, and the log may lack the documents that it drops";
    if (entry.value(Json::json_pointer("/options/changeStreamPreAndPostImages/enabled"), false)) {
      with_post_images_.insert(to_string(name));
    } else {
      table.obstacle_to_history = fmt::format(
          "the collection keeps no image of an updated document. In {}, run: "
          "db.runCommand({{collMod: {}, changeStreamPreAndPostImages: {{enabled: true}}}})",
          name.schema, Json(name.name).dump());
    }
    return table;
  }

  static std::string grant_for(const std::string& database) {
    return fmt::format(
        "the user may not watch it. Run: db.grantRolesToUser(USER, [{{role: \"{}\", db: "
        "\"{}\"}}]).",
        database.empty() ? "readAnyDatabase" : "read", database.empty() ? "admin" : database);
  }

  void check_may_watch(const std::vector<TableName>& collections) {
    if (client().topology() == Topology::kStandalone ||
        std::ranges::all_of(collections, [this](const TableName& name) {
          return refusals_.contains(to_string(name));
        }))
      return;
    try {
      const ChangeCursor cursor(client(), {collections});
    } catch (const ServerError& error) {
      if (error.code() != kUnauthorized) throw;
      const bool is_one_database =
          std::ranges::count(collections, collections[0].schema, &TableName::schema) ==
          std::ssize(collections);
      for (const TableName& name : collections)
        refusals_[to_string(name)] = grant_for(is_one_database ? name.schema : "");
    }
  }

  // Looks for an event of the collection at this very time. Unless it `waits`, it finds only
  // whether the oplog reaches back so far.
  Probe first_event(const TableName& collection, OperationTime time, bool waits) {
    try {
      ChangeCursor cursor(
          client(),
          {.collections = {collection}, .start = time, .is_probe = true, .is_hasty = !waits});
      if (!waits && client().topology() == Topology::kSharded) cursor.fetch(kProbeWait);
      for (LockWait wait(context_);
           waits && cursor.events().empty() && cursor.complete_below() <= time;
           cursor.fetch(kProbeWait))
        wait.pause([] { return "the change stream has not begun"; });
      return !cursor.events().empty() && cursor.events()[0].time == time ? Probe::kFound
                                                                         : Probe::kNone;
    } catch (const ServerError& error) {
      if (is_history_lost(error)) return Probe::kDiscarded;
      if (error.code() != kTimeIsUp && error.code() != kEventTooLarge) throw;
      return Probe::kNone;
    }
  }

  SourceTerms terms_;
  Context context_;
  LogOptions options_;
  std::shared_ptr<Discoveries> discoveries_;
  std::optional<Client> client_;
  std::string history_;
  OperationTime cut_ = 0;                        // The latest end().
  std::map<std::string, std::string> refusals_;  // For each collection that was checked.
  std::map<LogPosition, bool> is_discarded_;
  std::set<std::string> carried_;
  std::set<std::string> with_post_images_;
};

}  // namespace

std::unique_ptr<ChangeLog> open_change_log(SourceTerms terms, const Context& context,
                                           LogOptions options,
                                           std::shared_ptr<Discoveries> discoveries) {
  return std::make_unique<Oplog>(std::move(terms), context, std::move(options),
                                 std::move(discoveries));
}

}  // namespace floodmark::mongodb
