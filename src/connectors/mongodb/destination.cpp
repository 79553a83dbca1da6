#include "connectors/mongodb/destination.h"

#include "base/failure.h"
#include "base/failure_point.h"
#include "connectors/mongodb/client/bson_reading.h"
#include "connectors/mongodb/connector.h"
#include "connectors/mongodb/lease.h"
#include "connectors/mongodb/load.h"
#include "connectors/mongodb/read/filters.h"
#include "connectors/mongodb/redo_log.h"
#include "contract/json/stored_state.h"
#include "sql/state/state_table.h"

namespace floodmark::mongodb {
namespace {

// Format 2 adds pending.refills, and is used only with that field, so that an older floodmark
// refuses only the load that it could not complete.
constexpr int kFirstFormat = 1;
constexpr int kRefillFormat = 2;

// A transaction of this size is sure to finish within the server's limits.
constexpr std::int64_t kMaxEntries = 20'000;
constexpr std::int64_t kMaxBytes = std::int64_t{16} << 20;

std::string identity_of(const std::optional<Document>& entry) {
  if (!entry) return "";
  const Document info = Document::at(entry->find("info").value());
  const auto uuid = info.find("uuid");
  return uuid ? plain_text(*uuid) : "";
}

class MongoDestination : public Destination {
 public:
  MongoDestination(Address address, Context context, const TableName& name)
      : address_(std::move(address)), context_(std::move(context)) {
    check_not_reserved(name);
    target_.name = address_.resolve(name);
    state_name_ = {target_.name.schema, std::string(kStateTable)};
  }
  MongoDestination(const MongoDestination&) = delete;
  MongoDestination& operator=(const MongoDestination&) = delete;

  ~MongoDestination() override {
    try {
      if (lease_ && !is_pending_) drop(target_.staging);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run drops it.
    }
  }

  NameRules name_rules() const override { return {}; }

  const TableState& load_state(Access access) override {
    if (!client_) client_.emplace(address_, context_, ErrorKind::kDestination);
    if (access == Access::kWrite) lock();
    read_state();
    if (access == Access::kWrite) {
      if (state_.contains("pending")) resume_pending();
      drop_old_staging();
      target_.staging = {target_.name.schema, staging_prefix() + random_id()};
    }
    describe();
    return table_state_;
  }

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    return prepare_load(client(), target_, spec, staged_);
  }

  void commit(const StateUpdate& update) override {
    if (update.pages) write_pages(*update.pages);
    const bool replaces = staged_.kind == Staged::Kind::kCollection;
    const Json next = {
        {"identity", identity_of(client().describe(replaces ? target_.staging : target_.name))},
        {"fields", staged_.fields},
        {"states", stored_state::to_json(stored_state::dated(update.states, table_state_.states))}};
    const bool refills = staged_.kind == Staged::Kind::kRefill;
    if (staged_.kind == Staged::Kind::kNothing) {
      reach(FailurePoint::kBeforeCommit, context_);
      store(next, {}, nullptr);
    } else if (!replaces && client().has_transactions() && staged_.entries <= kMaxEntries &&
               staged_.bytes <= kMaxBytes) {
      client().transact(session_.get(), [&] {
        apply(target_.staging, refills);
        store(next, {}, session_.get());
        reach(FailurePoint::kBeforeCommit, context_);
      });
    } else {
      Json pending = {{"staging", target_.staging.name}, {"replaces", replaces}, {"next", next}};
      if (refills) pending["refills"] = true;
      is_pending_ = true;
      store(state_.at("current"), pending, nullptr);
      reach(FailurePoint::kBeforeCommit, context_);
      finish_pending();
    }
    reach(FailurePoint::kAfterCommit, context_);
    drop(target_.staging);
    lease_.reset();
  }

  std::optional<std::string> read_page(const std::string& name) override {
    const auto page = client().find_one(state_name_, {{"_id", page_id(name)}});
    return page ? std::optional(plain_text(page->find("text").value())) : std::nullopt;
  }

 private:
  void write_pages(const PageUpdate& pages) {
    lease_.value().check();
    const Json unused = {{"_id.page_of", target_.name.name}, {"_id.name", {{"$nin", pages.kept}}}};
    const Json deletes = Json::array({{{"q", unused}, {"limit", 0}}});
    client().run_write(state_name_.schema, {{"delete", state_name_.name}, {"deletes", deletes}});
    for (const auto& [name, text] : pages.added) {
      const Json page = {{"_id", page_id(name)}, {"text", text}};
      client().run_write(state_name_.schema,
                         {{"insert", state_name_.name}, {"documents", Json::array({page})}});
    }
  }

  Json page_id(const std::string& name) const {
    return {{"page_of", target_.name.name}, {"name", name}};
  }
  const Client& client() const { return client_.value(); }
  std::string staging_prefix() const {
    return fmt::format("_floodmark_staging_{}_", short_name(target_.name));
  }
  void drop(const TableName& name) const {
    if (!name.name.empty() && client().describe(name))
      client().run_write(name.schema, {{"drop", name.name}});
  }

  bool is_target(const Json& state) const {
    return state.at("identity").get<std::string>() == identity_of(client().describe(target_.name));
  }

  void lock() {
    session_ = client().start_session();
    lease_.emplace(address_, context_, state_name_, target_.name,
                   Document(*mongoc_client_session_get_lsid(session_.get())).json());
  }

  void read_state() {
    const auto stored = client().find_one(state_name_, {{"_id", target_.name.name}});
    const Json empty = {{"identity", ""}, {"fields", Json::array()}, {"states", Json::array()}};
    state_ = stored ? stored->json()
                    : Json{{"format_version", kFirstFormat}, {"version", 0}, {"current", empty}};
    if (const Json& format = state_.at("format_version"); format != kFirstFormat)
      check_state_format(state_name_, format.dump(), kRefillFormat);
  }

  void describe() {
    target_.entry = client().describe(target_.name);
    const Json& current = state_.at("current");
    const bool is_same =
        target_.entry && current.at("identity").get<std::string>() == identity_of(target_.entry);
    table_state_ = {.location = address_.location,
                    .name = target_.name,
                    .states = stored_state::states_from(current.at("states")),
                    .capabilities = capabilities_of(kind().system,
                                                    "floodmark does not implement it for MongoDB")};
    for (StoredState& state : table_state_.states) {
      if (!is_same) state.checkpoint.clear();
    }
    target_.fields = is_same ? current.at("fields").get<Names>() : Names{};
    staged_ = {.fields = target_.fields};
    if (!target_.entry) return;
    const Json entry = target_.entry->json();
    if (entry.at("type") != "collection" || entry.at("options").value("capped", false))
      table_state_.capabilities = capabilities_of({}, "it is a view, a time series or capped");
    const auto first = client().find_one(target_.name, Json::object());
    table_state_.has_rows = first.has_value();
    if (first && !is_same)
      for_each_field(*first->get(), [this](const bson_iter_t& field) {
        target_.fields.emplace_back(name_of(field));
      });
    Schema& columns = table_state_.columns.emplace();
    for (const std::string& name : target_.fields) columns.push_back({name, Type::of(kUntyped)});
    if (!contains(target_.fields, "_id")) columns.push_back({"_id", Type::of(kUntyped)});
  }

  void drop_old_staging() const {
    const Json filter = {{"name", regex_json("^" + staging_prefix())}};
    const Json reply = client().run(
        target_.name.schema, {{"listCollections", 1}, {"nameOnly", true}, {"filter", filter}});
    for (const Json& entry : reply.at("cursor").at("firstBatch"))
      drop({target_.name.schema, entry.at("name")});
  }

  // Does a compare-and-swap on the version. A lost race shows as a duplicate _id.
  void store(const Json& current, const Json& pending, mongoc_client_session_t* session) {
    lease_.value().check();
    const std::int64_t version = state_.at("version");
    Json state = {{"format_version", pending.contains("refills") ? kRefillFormat : kFirstFormat},
                  {"version", version + 1},
                  {"current", current}};
    if (!pending.is_null()) state["pending"] = pending;
    const Json update = {
        {"q", {{"_id", target_.name.name}, {"version", version}}}, {"u", state}, {"upsert", true}};
    try {
      client().run_write(state_name_.schema, {{"update", state_name_.name}, {"updates", {update}}},
                         session);
    } catch (const Error& error) {
      if (!contains(error.what(), "E11000")) throw;
      throw Error(ErrorKind::kBusy,
                  fmt::format("the state of {} changed during the run.", to_string(target_.name)),
                  Persistence::kTransient);
    }
    state_ = state;
  }

  void apply(const TableName& staging, bool refills) const {
    const RedoLog log{client(), staging, target_.name, session_.get(),
                      [this] { lease_.value().check(); }};
    refills ? log.refill() : log.apply();
  }

  void finish_pending() {
    const Json pending = state_.at("pending");
    const TableName staging{target_.name.schema, pending.at("staging")};
    try {
      if (!pending.at("replaces")) {
        apply(staging, pending.contains("refills"));
      } else if (!is_target(pending.at("next"))) {
        client().run_write("admin", {{"renameCollection", staging.schema + "." + staging.name},
                                     {"to", staging.schema + "." + target_.name.name},
                                     {"dropTarget", true}});
      }
    } catch (const Error& error) {
      if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
      fail(error.kind(),
           "a load into {} is only partly applied: {}. Fix the cause and rerun, or drop {} to "
           "give it up.",
           to_string(target_.name), error.what(), staging.name);
    }
    store(pending.at("next"), {}, nullptr);
    is_pending_ = false;
  }

  // The commit is abandoned if its redo log or its target collection has been dropped.
  void resume_pending() {
    const Json& pending = state_.at("pending");
    const bool is_same = is_target(pending.at("next"));
    const bool is_staged =
        client().describe({target_.name.schema, pending.at("staging")}).has_value();
    const bool can_finish = pending.at("replaces") ? is_same || is_staged : is_same && is_staged;
    context_.warn(fmt::format("{} the unfinished load of an earlier run into {}.",
                              can_finish ? "completing" : "giving up", to_string(target_.name)));
    if (can_finish) return finish_pending();
    Json current = state_.at("current");
    // The collection holds a part of that load, so its marks are no longer true.
    if (is_same) {
      std::vector<StoredState> states = stored_state::states_from(current.at("states"));
      for (StoredState& state : states) state.checkpoint.clear();
      current["states"] = stored_state::to_json(states);
    }
    store(current, {}, nullptr);
  }

  Address address_;
  Context context_;
  std::optional<Client> client_;
  ServerSession session_{nullptr, mongoc_client_session_destroy};
  std::optional<Lease> lease_;
  LoadTarget target_;
  TableName state_name_;
  Json state_;
  TableState table_state_;
  Staged staged_;
  bool is_pending_ = false;
};

}  // namespace

std::unique_ptr<Destination> open_destination(const Address& address, const Context& context,
                                              const TableName& name) {
  return std::make_unique<MongoDestination>(address, context, name);
}

}  // namespace floodmark::mongodb
