#include "connectors/cratedb/destination.h"

#include "base/failure.h"
#include "base/failure_point.h"
#include "connectors/cratedb/connector.h"
#include "connectors/cratedb/load.h"
#include "connectors/cratedb/state_store.h"
#include "connectors/cratedb/types.h"
#include "sql/connection/connection.h"
#include "sql/immediate_sql.h"

namespace floodmark::cratedb {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PendingCommit, prefix, creates, empties, columns, key, new_rows,
                                   gone_rows, rows_before, added, widened)

namespace {

constexpr int kStateFormat = 1;

std::string obstacle_to_name(const std::string& column) {
  static const Names reserved = {"_id",    "_uid", "_version", "_seq_no", "_primary_term",
                                 "_score", "_raw", "_doc",     "_docid",  "_fetchid"};
  if (contains(reserved, column)) return "CrateDB reserves it";
  return column.find_first_of(".[]\n\t\r") != std::string::npos
             ? "CrateDB takes no dot, square bracket, tab or line break"
             : "";
}

class CrateDestination : public Destination {
 public:
  CrateDestination(const Settings& settings, const Context& context, const TableName& table)
      : session_(settings, context, ErrorKind::kDestination),
        target_(session_.resolve(table)),
        row_(session_, target_, "state") {
    check_not_reserved(table);
    if (contains(target_.name + target_.schema, "."))
      refuse("the name of a CrateDB table cannot have a dot. Give another --dest-table.");
  }
  CrateDestination(const CrateDestination&) = delete;
  CrateDestination& operator=(const CrateDestination&) = delete;

  ~CrateDestination() override {
    try {
      if (lease_ && pending_ && !state_.contains("pending")) drop_staging();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run drops them.
    }
  }

  NameRules name_rules() const override { return {.obstacle = obstacle_to_name}; }

  const TableState& load_state(Access access) override {
    const bool writes = access == Access::kWrite;
    pending_.reset();
    if (writes && !lease_) {
      ensure_state_table(session_, target_);
      lease_.emplace(session_.settings(), session_.context(), target_);
      session_.guard([this] { lease_.value().check(); });
    }
    const bool has_states = writes || !session_.identity_of(state_table_of(target_)).empty();
    const auto text = has_states ? row_.read() : std::nullopt;
    state_ = text ? Json::parse(*text)
                  : Json{{"format", kStateFormat}, {"identity", ""}, {"states", Json::array()}};
    if (state_.at("format") != kStateFormat)
      fail(ErrorKind::kDestination,
           "table {} has state of format {}, and this floodmark reads format {}. Upgrade it.",
           to_string(target_), state_.at("format").dump(), kStateFormat);
    if (writes && state_.contains("pending")) resume_pending();
    if (writes && state_.contains("erase")) erase_older_states();
    if (writes) drop_staging();
    describe_table();
    return table_state_;
  }

  std::optional<Type> stored_type(const Type& type) override { return cratedb::stored_type(type); }

  UserSql* user_sql() override { return &user_sql_; }

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    erases_ = spec.erase_old_values;
    pending_ = {.prefix = staging_prefix() + random_id().substr(0, 8) + "_"};
    return prepare_load(session_, target_, stored_, spec, *pending_);
  }

  void commit(const StateUpdate& update) override {
    if (update.pages) write_pages(session_, target_, *update.pages);
    const Json states =
        stored_state::to_json(stored_state::dated(update.states, table_state_.states));
    const bool has_work = pending_ && !pending_->changes_nothing();
    Json next = state_;
    if (erases_) next["erase"] = true;
    if (has_work) {
      next.update(
          {{"pending", nlohmann::json(*pending_)}, {"next", states}, {"changed", identity_}});
      store(next);
    }
    reach(FailurePoint::kBeforeCommit, session_.context());
    if (has_work) finish(*pending_, false);
    reach(FailurePoint::kAfterCommit, session_.context());
    settle(states, next.contains("erase"));
    if (has_work) drop_staging();
    if (erases_) erase_older_states();
    session_.guard(nullptr);
    lease_.reset();
  }

  std::optional<std::string> read_page(const std::string& name) override {
    return StateRow(session_, target_, page_part(name)).read();
  }

 private:
  void describe_table() {
    stored_ = session_.define(target_);
    identity_ = session_.identity_of(target_);
    System system = kind().system;
    if (stored_ && stored_->info.is_view) system.strategies.clear();
    table_state_ = {.location = session_.location(),
                    .name = target_,
                    .states = stored_state::states_from(state_.at("states")),
                    .capabilities = capabilities_of(system, "it is a view or a foreign table")};
    if (identity_.empty() || state_.at("identity") != identity_) {
      for (StoredState& state : table_state_.states) state.checkpoint.clear();
    }
    if (!stored_) return;
    Schema& columns = table_state_.columns.emplace();
    for (const StoredColumn& column : stored_->info.columns)
      columns.push_back({column.name, column.type});
    table_state_.key = stored_->info.key;
    if (!stored_->info.is_view) session_.refresh(target_);
    table_state_.has_rows =
        !session_.query(fmt::format("SELECT 1 FROM {} LIMIT 1", dialect().table(target_))).empty();
  }

  std::string staging_prefix() const { return fmt::format("_floodmark_{}_", short_name(target_)); }

  void drop_staging() {
    for (const std::string& name :
         session_.strings(fmt::format("SELECT table_name FROM information_schema.tables WHERE "
                                      "table_schema = {} AND strpos(table_name, {}) = 1",
                                      text(target_.schema), text(staging_prefix()))))
      session_.run("DROP TABLE IF EXISTS " + dialect().table({target_.schema, name}));
  }

  // The write may succeed though its reply is lost, and the staging tables must then stay.
  void store(const Json& state) {
    if (state.contains("pending")) state_ = state;
    if (!row_.write(state.dump()))
      throw Error(ErrorKind::kBusy,
                  fmt::format("another run has loaded table {} meanwhile.", to_string(target_)),
                  Persistence::kTransient);
    state_ = state;
  }

  void settle(const Json& states, bool erases) {
    Json state = {
        {"format", kStateFormat}, {"identity", session_.identity_of(target_)}, {"states", states}};
    if (erases) state["erase"] = true;
    store(state);
  }

  // An older mark may be a value that is now masked.
  void erase_older_states() {
    session_.run("OPTIMIZE TABLE " + dialect().table(state_table_of(target_)) +
                 " WITH (max_num_segments = 1)");
    settle(Json(state_.at("states")), false);
  }

  void finish(const PendingCommit& pending, bool again) {
    try {
      pending.apply(session_, target_, again);
    } catch (const Error& error) {
      if (error.transient() ||
          (error.kind() != ErrorKind::kDestination && error.kind() != ErrorKind::kData))
        throw;
      const std::string cause = error.what();
      fail(error.kind(),
           "a load into {} is only partly applied: {}. Fix the cause and rerun, or drop {} to give "
           "it up and reload with --full-refresh.",
           to_string(target_), cause.substr(0, cause.find_last_not_of('.') + 1),
           to_string(pending.table(target_, "new")));
    }
  }

  // The commit is given up if its staged rows or its target have been dropped.
  void resume_pending() {
    const auto pending = nlohmann::json(state_.at("pending")).get<PendingCommit>();
    const std::string identity = session_.identity_of(target_);
    const bool is_staged = !session_.identity_of(pending.table(target_, "new")).empty();
    const bool can_finish =
        pending.creates ? is_staged || (!identity.empty() && state_.at("changed") != identity &&
                                        session_.count_rows(target_) == pending.new_rows)
                        : is_staged && state_.at("changed") == identity;
    session_.context().warn(fmt::format("{} the unfinished load of an earlier run into {}.",
                                        can_finish ? "completing" : "giving up",
                                        to_string(target_)));
    if (can_finish) finish(pending, true);
    Json states = state_.at(can_finish ? "next" : "states");
    // A part of a load that is given up may be in the table, so no mark describes it.
    for (Json& each : states) {
      if (!can_finish) each["checkpoint_json"] = "";
    }
    settle(states, state_.contains("erase"));
  }

  Session session_;
  TableName target_;
  StateRow row_;
  std::optional<TableLease> lease_;
  Json state_;
  std::optional<Definition> stored_;
  std::string identity_;
  TableState table_state_;
  std::optional<PendingCommit> pending_;
  bool erases_ = false;
  ImmediateSql user_sql_{session_, target_, [this] {
                           if (session_.inspect(target_)) session_.refresh(target_);
                         }};
};

}  // namespace

std::unique_ptr<Destination> open_destination(const Settings& settings, const Context& context,
                                              const TableName& table) {
  return std::make_unique<CrateDestination>(settings, context, table);
}

}  // namespace floodmark::cratedb
