#include "connectors/clickhouse/destination.h"

#include "base/failure.h"
#include "base/failure_point.h"
#include "connectors/clickhouse/connector.h"
#include "connectors/clickhouse/load.h"
#include "connectors/clickhouse/state_store.h"
#include "connectors/clickhouse/types.h"
#include "sql/immediate_sql.h"

namespace floodmark::clickhouse {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PendingCommit, prefix, replaces, columns, match, rows_before)

namespace {

using stored_state::Json;

// Other engines merge, expire or forward rows, so that a plain SELECT may not show those loaded.
DestinationCapabilities capabilities_for(const std::optional<TableInfo>& table) {
  if (!table || table->problem.empty())
    return capabilities_of(kind().system, "ClickHouse cannot update a row to end its validity");
  System limited = kind().system;
  limited.strategies =
      table->problem.ends_with("MergeTree") ? std::vector{kAppend} : std::vector<WriteStrategy>{};
  return capabilities_of(limited, fmt::format("its engine is {}, not MergeTree", table->problem));
}

class ClickHouseDestination : public Destination {
 public:
  ClickHouseDestination(const Settings& settings, const Context& context, const TableName& table)
      : context_(context),
        session_(settings, context, Purpose::kWrite),
        target_{.name = session_.resolve(table)} {
    check_not_reserved(table);
  }
  ClickHouseDestination(const ClickHouseDestination&) = delete;
  ClickHouseDestination& operator=(const ClickHouseDestination&) = delete;

  ~ClickHouseDestination() override {
    try {
      if (is_loading_ && !state_.contains("pending")) drop_staging();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run drops them.
    }
  }

  NameRules name_rules() const override { return {}; }

  const TableState& load_state(Access access) override {
    const bool writes = access == Access::kWrite;
    if (writes) lock();
    replication_ =
        writes ? session_.replication() : Replication::of(session_.connection(), target_.name);
    state_ = store_.emplace(session_, target_.name, replication_)
                 .read(access)
                 .value_or(Json{{"current", {{"identity", ""}, {"states", Json::array()}}}});
    erases_ = state_.contains("erase");
    if (writes && state_.contains("pending")) resume_pending();
    if (writes && erases_) erase_older_states();
    is_loading_ = writes;
    pending_.reset();
    target_.table = session_.inspect(target_.name);
    table_state_ = {.location = session_.location(),
                    .name = target_.name,
                    .states = stored_state::states_from(state_.at("current").at("states")),
                    .capabilities = capabilities_for(target_.table)};
    if (target_.table) {
      Schema& columns = table_state_.columns.emplace();
      for (const StoredColumn& column : target_.table->columns)
        columns.push_back({column.name, column.type});
      table_state_.has_rows =
          !session_.query(fmt::format("SELECT 1 FROM {} LIMIT 1", dialect().table(target_.name)))
               .empty();
    }
    if (!is_table_of(state_.at("current"))) {
      for (StoredState& state : table_state_.states) state.checkpoint.clear();
    }
    return table_state_;
  }

  std::optional<Type> stored_type(const Type& type) override {
    Type stored = clickhouse::stored_type(type, false);
    stored.required = stored.is_nested();
    return stored;
  }

  UserSql* user_sql() override { return &user_sql_; }

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    erases_ = spec.erase_old_values;
    return prepare_load(session_, target_, replication_, spec,
                        staging_prefix() + random_id().substr(0, 8) + "_", pending_);
  }

  void commit(const StateUpdate& update) override {
    if (update.pages) store_.value().write_pages(update.pages->added, update.pages->kept);
    Json next = {
        {"identity", identity_of(pending_ && pending_->swaps_table(replication_)
                                     ? pending_->table(target_.name, "new")
                                     : target_.name)},
        {"states", stored_state::to_json(stored_state::dated(update.states, table_state_.states))}};
    if (!replication_.replica.empty()) next["replica"] = replication_.replica;
    if (pending_)
      store({{"current", state_.at("current")}, {"pending", *pending_}, {"next", next}});
    reach(FailurePoint::kBeforeCommit, context_);
    if (pending_) finish(*pending_, false);
    reach(FailurePoint::kAfterCommit, context_);
    store({{"current", next}});
    drop_staging();
    if (erases_) erase_older_states();
    is_loading_ = false;
    session_.unlock();
  }

  std::optional<std::string> read_page(const std::string& name) override {
    return store_.value().read_page(name);
  }

 private:
  void lock() {
    session_.lock(target_.name);
    if (session_.replication().kind == Replication::Kind::kDatabase)
      session_.execute("SYSTEM SYNC DATABASE REPLICA " + dialect().quote(target_.name.schema));
    session_.await_replica_of(target_.name);
  }

  bool is_from_other_replica(const Json& stored) const {
    return !replication_.replica.empty() &&
           stored.value("replica", replication_.replica) != replication_.replica;
  }

  // Whether the state belongs to this table, not to a dropped one of the same name. Replicas that
  // were created separately have different UUIDs.
  bool is_table_of(const Json& stored) const {
    return target_.table && (stored.at("identity").get<std::string>() == target_.table->identity ||
                             (is_from_other_replica(stored) && table_state_.has_rows));
  }

  std::string staging_prefix() const {
    return fmt::format("_floodmark_{}_", short_name(target_.name));
  }
  std::string identity_of(const TableName& table) {
    return session_.inspect(table).value_or(TableInfo{}).identity;
  }

  void drop_staging() {
    for (const std::string& name : session_.strings(fmt::format(
             "SELECT name FROM system.tables WHERE database = {} AND startsWith(name, {})",
             text(target_.name.schema), text(staging_prefix()))))
      session_.execute("DROP TABLE IF EXISTS " + dialect().table({target_.name.schema, name}) +
                       " SYNC");
  }

  void store(Json state) {
    if (erases_) state["erase"] = true;
    // The write may succeed though its reply is lost, and the staging tables must then stay.
    if (state.contains("pending")) state_ = state;
    store_.value().store(state);
    state_ = state;
  }

  // An older mark may be a value that is now masked. The state says "erase" until the older states
  // are gone, so that the next run finishes if this one is killed.
  void erase_older_states() {
    store_.value().erase_older_versions();
    erases_ = false;
    store({{"current", state_.at("current")}});
  }

  void finish(const PendingCommit& pending, bool again) {
    try {
      pending.apply(session_, target_.name, again);
    } catch (const Error& error) {
      if (error.transient() || error.kind() != ErrorKind::kDestination) throw;
      fail(error.kind(),
           "a load into {} is only partly applied: {}. Fix the cause and rerun, or drop {} to "
           "give it up.",
           to_string(target_.name), error.what(), to_string(pending.table(target_.name, "new")));
    }
  }

  // The error is transient, since a load balancer may pick that replica next time.
  [[noreturn]] void fail_staged_elsewhere() const {
    throw Error(
        ErrorKind::kBusy,
        fmt::format("an unfinished load into {} is staged on the replica {}. Rerun through "
                    "that one. If it is gone for good, truncate {} and reload with "
                    "--full-refresh.",
                    to_string(target_.name), state_.at("next").at("replica").get<std::string>(),
                    to_string(store_.value().state_table())),
        Persistence::kTransient);
  }

  // The commit is abandoned if its staged rows or its target table have been dropped.
  void resume_pending() {
    const auto pending = state_.at("pending").get<PendingCommit>();
    if (is_from_other_replica(state_.at("next"))) fail_staged_elsewhere();
    for (const char* part : {"new", "gone"})
      session_.await_replica_of(pending.table(target_.name, part));
    const bool swaps = pending.swaps_table(replication_);
    const bool is_same =
        state_.at("next").at("identity").get<std::string>() == identity_of(target_.name);
    const bool is_staged = session_.inspect(pending.table(target_.name, "new")).has_value();
    const bool can_finish = swaps ? is_same || is_staged : is_same && is_staged;
    context_.warn(fmt::format("{} the unfinished load of an earlier run into {}.",
                              can_finish ? "completing" : "giving up", to_string(target_.name)));
    if (can_finish && !(swaps && is_same)) finish(pending, true);
    store({{"current", state_.at(can_finish ? "next" : "current")}});
  }

  Context context_;
  Session session_;
  LoadTarget target_;
  Replication replication_;
  std::optional<StateStore> store_;
  bool is_loading_ = false;
  bool erases_ = false;
  Json state_;
  TableState table_state_;
  std::optional<PendingCommit> pending_;
  ImmediateSql user_sql_{session_, target_.name};
};

}  // namespace

std::unique_ptr<Destination> open_destination(const Settings& settings, const Context& context,
                                              const TableName& table) {
  return std::make_unique<ClickHouseDestination>(settings, context, table);
}

}  // namespace floodmark::clickhouse
