#include "connectors/clickhouse/destination.h"

#include "connectors/clickhouse/connector.h"
#include "connectors/clickhouse/dialect.h"
#include "connectors/clickhouse/load.h"
#include "connectors/lake/stored_states.h"
#include "core/failure.h"
#include "core/number_text.h"
#include "sql/state_table.h"

namespace floodmark::clickhouse {
namespace {

using lake::Json;

constexpr int kFormat = 1;

Json to_json(const Pending& pending) {
  return {{"prefix", pending.prefix},
          {"replaces", pending.replaces},
          {"columns", pending.columns},
          {"match", pending.match},
          {"rows_before", pending.rows_before}};
}

Pending pending_from(const Json& json) {
  return {json.at("prefix"), json.at("replaces"), json.at("columns").get<Names>(),
          json.at("match").get<Names>(), json.at("rows_before")};
}

// Other engines merge, expire or forward rows, so that a plain SELECT may not show those loaded.
DestinationCapabilities capabilities_for(const std::optional<TableInfo>& table) {
  if (!table || table->unfit.empty())
    return capabilities_of(system(), "ClickHouse cannot close a version in place");
  System limited = system();
  limited.strategies = table->unfit.ends_with("MergeTree") ? std::vector{WriteStrategy::kAppend}
                                                           : std::vector<WriteStrategy>{};
  return capabilities_of(limited, fmt::format("its engine is {}, not MergeTree", table->unfit));
}

class ClickHouseDestination : public Destination {
 public:
  ClickHouseDestination(const Settings& settings, const Context& context, const TableName& table)
      : context_(context),
        session_(settings, context, Purpose::kWrite),
        target_{.name = session_.resolve(table)},
        state_table_{target_.name.schema, std::string(kStateTable)} {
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
  std::string location() const override { return session_.location(); }
  const TableName& table() const override { return target_.name; }

  const Recalled& recall(Access access) override {
    if (access == Access::kWrite) session_.lock(target_.name);
    read_state();
    if (access == Access::kWrite && state_.contains("pending")) resume_pending();
    is_loading_ = access == Access::kWrite;
    pending_.reset();
    target_.table = session_.inspect(target_.name);
    recalled_ = {.states = lake::states_from(state_.at("current").at("states")),
                 .capabilities = capabilities_for(target_.table)};
    for (StoredState& state : recalled_.states) {
      if (!target_.table ||
          state_.at("current").at("identity").get<std::string>() != target_.table->identity)
        state.checkpoint.clear();
    }
    if (target_.table) {
      Schema& columns = recalled_.columns.emplace();
      for (const StoredColumn& column : target_.table->columns)
        columns.push_back({column.name, column.type});
      recalled_.has_rows =
          !session_.query(fmt::format("SELECT 1 FROM {} LIMIT 1", dialect().table(target_.name)))
               .empty();
    }
    return recalled_;
  }

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    return prepare_load(session_, context_, target_, spec,
                        staging_prefix() + random_id().substr(0, 8) + "_", pending_);
  }

  void commit(const std::vector<StoredState>& states) override {
    const Json next = {{"identity", identity_of(pending_ && pending_->replaces
                                                    ? pending_->table(target_.name, "new")
                                                    : target_.name)},
                       {"states", lake::to_json(lake::dated(states, recalled_.states))}};
    if (pending_) {
      store({{"current", state_.at("current")}, {"pending", to_json(*pending_)}, {"next", next}});
      finish(*pending_, false);
    }
    store({{"current", next}});
    drop_staging();
    is_loading_ = false;
    session_.unlock();
  }

 private:
  std::string staging_prefix() const {
    return fmt::format("_floodmark_{}_", short_name(target_.name));
  }
  std::string identity_of(const TableName& table) {
    return session_.inspect(table).value_or(TableInfo{}).identity;
  }

  void drop_staging() {
    for (const std::string& name : session_.strings(fmt::format(
             "SELECT name FROM system.tables WHERE database = {} AND startsWith(name, {})",
             dialect().text_literal(target_.name.schema),
             dialect().text_literal(staging_prefix()))))
      session_.execute("DROP TABLE IF EXISTS " + dialect().table({target_.name.schema, name}) +
                       " SYNC");
  }

  void read_state() {
    has_state_table_ = session_.inspect(state_table_).has_value();
    state_ = {{"current", {{"identity", ""}, {"states", Json::array()}}}};
    version_ = 0;
    if (!has_state_table_) return;
    for (const Row& row : session_.query(fmt::format(
             "SELECT format_version, version, state_json FROM {} WHERE table_name = {} ORDER BY "
             "version DESC LIMIT 1",
             dialect().table(state_table_), dialect().text_literal(target_.name.name)))) {
      check_state_format(state_table_, cell(row, 0), kFormat);
      version_ = parse_integer(cell(row, 1));
      state_ = Json::parse(cell(row, 2));
    }
  }

  // The row with the highest version counts.
  void store(const Json& state) {
    const std::string table = dialect().table(state_table_);
    if (!std::exchange(has_state_table_, true))
      session_.execute("CREATE TABLE IF NOT EXISTS " + table +
                       " (table_name String, version UInt64, format_version UInt32, state_json "
                       "String) ENGINE = ReplacingMergeTree(version) ORDER BY table_name");
    // It may land even if its reply does not, and the staging tables must then stay.
    if (state.contains("pending")) state_ = state;
    session_.execute("INSERT INTO " + table + " FORMAT JSONCompactEachRow",
                     Json{target_.name.name, ++version_, kFormat, state.dump()}.dump());
    state_ = state;
  }

  void finish(const Pending& pending, bool again) {
    try {
      carry_out(session_, target_.name, pending, again);
    } catch (const Error& error) {
      if (error.transient() || error.kind() != ErrorKind::kDestination) throw;
      fail(error.kind(),
           "a load into {} is only partly applied: {}. Mend the cause and rerun, or drop {} to "
           "give it up.",
           to_string(target_.name), error.what(), to_string(pending.table(target_.name, "new")));
    }
  }

  // It is given up if someone has dropped its rows, or the table that it was for.
  void resume_pending() {
    const Pending pending = pending_from(state_.at("pending"));
    const bool is_same =
        state_.at("next").at("identity").get<std::string>() == identity_of(target_.name);
    const bool is_staged = session_.inspect(pending.table(target_.name, "new")).has_value();
    const bool can_finish = pending.replaces ? is_same || is_staged : is_same && is_staged;
    context_.warn(fmt::format("{} the unfinished load of an earlier run into {}.",
                              can_finish ? "completing" : "giving up", to_string(target_.name)));
    if (can_finish && !(pending.replaces && is_same)) finish(pending, true);
    store({{"current", state_.at(can_finish ? "next" : "current")}});
  }

  Context context_;
  Session session_;
  LoadTarget target_;
  TableName state_table_;
  bool has_state_table_ = false;
  bool is_loading_ = false;
  Json state_;
  std::int64_t version_ = 0;
  Recalled recalled_;
  std::optional<Pending> pending_;
};

}  // namespace

std::unique_ptr<Destination> open_destination(const Settings& settings, const Context& context,
                                              const TableName& table) {
  return std::make_unique<ClickHouseDestination>(settings, context, table);
}

std::vector<TableName> loaded_tables(const Settings& settings, const Context& context) {
  Session session(settings, context, Purpose::kInspect);
  return StateTable::loaded_tables(session);
}

}  // namespace floodmark::clickhouse
