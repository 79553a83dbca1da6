#include "connectors/postgres/capture/change_log.h"

#include "base/failure.h"
#include "base/lock_wait.h"
#include "connectors/postgres/capture/cell_decoder.h"
#include "connectors/postgres/capture/publication.h"
#include "connectors/postgres/capture/replication.h"
#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/held_snapshot.h"
#include "connectors/postgres/client/late_commits.h"
#include "data/number_text.h"

namespace floodmark::postgres {
namespace {

constexpr int kFirstWithFailover = 170000;
// "flsl", the first key of the advisory lock on a slot.
constexpr std::int32_t kSlotLockClass = 0x666C736C;

class WriteAheadLog : public ChangeLog {
 public:
  WriteAheadLog(std::shared_ptr<Server> server, Context context, LogAddress address)
      : server_(std::move(server)), context_(std::move(context)), address_(std::move(address)) {}

  const LogOptions& options() const override { return address_.options; }
  std::string location() override { return session().location(); }
  TableName resolve(const TableName& table) override { return postgres::resolve(session(), table); }

  bool has_slots() const override { return true; }

  void use(const std::string& slot) override {
    check_slot_name(slot);
    if (std::exchange(slot_, slot) != slot) {
      control_.reset();
      is_claimed_ = false;
    }
  }

  Names missing_rights() override {
    // Amazon RDS gives the right to replicate through a role.
    const Row row =
        session()
            .query(fmt::format("SELECT pg_is_in_recovery(), current_setting('wal_level'), rolsuper "
                               "OR rolreplication OR EXISTS (SELECT FROM "
                               "pg_catalog.pg_roles r WHERE r.rolname = 'rds_replication' AND "
                               "pg_has_role(r.oid, 'MEMBER')), "
                               "quote_ident(rolname), EXISTS (SELECT{}) OR (SELECT COUNT(*) FROM "
                               "pg_catalog.pg_replication_slots) < "
                               "current_setting('max_replication_slots')::int FROM "
                               "pg_catalog.pg_roles WHERE rolname = session_user",
                               from_slot()))
            .at(0);
    if (cell(row, 0) == "t") throw NotPrimary();
    Names missing;
    if (cell(row, 1) != "logical")
      missing.push_back(fmt::format(
          "wal_level is {}. Run: ALTER SYSTEM SET wal_level = logical; and restart the server",
          cell(row, 1)));
    if (cell(row, 2) != "t")
      missing.push_back(
          fmt::format("the role cannot replicate. Run: ALTER ROLE {} REPLICATION", cell(row, 3)));
    if (cell(row, 4) != "t")
      missing.emplace_back(
          "the server has no free slot. Raise max_replication_slots, and restart it");
    std::ranges::copy(publication().missing_rights(), std::back_inserter(missing));
    return missing;
  }

  SlotState slot_state() override {
    const Row server =
        session()
            .query(
                "SELECT extract(epoch FROM pg_postmaster_start_time()), setting FROM "
                "pg_catalog.pg_settings WHERE name = 'max_slot_wal_keep_size'")
            .at(0);
    const std::int64_t kept_megabytes = parse_integer(cell(server, 1));
    history_ = join({control().system(), control().timeline(), cell(server, 0)}, " ");
    SlotState state{.history = history_,
                    .held_bytes = kept_megabytes < 0
                                      ? address_.held_bytes
                                      : std::min(address_.held_bytes, kept_megabytes << 19)};
    const auto rows = session().query(
        "SELECT database = current_database() AND plugin = 'pgoutput' AND NOT two_phase, "
        "confirmed_flush_lsn, wal_status = "
        "'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL" +
        from_slot());
    if (rows.empty()) return state;
    if (cell(rows[0], 0) != "t")
      refuse(
          "the slot {} is for another database or another kind of consumer. Give another with "
          "slot= in the URI.",
          slot_);
    // A slot that a killed run was creating has no position, and will vanish.
    state.exists = rows[0].at(1).has_value();
    if (state.exists) state.confirmed = position_of(lsn_of(cell(rows[0], 1)));

    if (cell(rows[0], 2) == "t")
      state.loss = fmt::format("the server has discarded the log of the slot {}", slot_);
    return state;
  }

  Lineage trace(const LoggedTable& /*table*/, const LogPlace& place) override {
    if (place.history == history_) return {};
    const Names former = split(place.history, ' ');
    if (former.size() < 2 || former[0] != control().system()) return Lineage::unrelated();
    if (former[1] == control().timeline()) return {.needs_witness = true};
    if (control().timeline() == "1") return Lineage::forked();
    // Each line has a timeline, and the position at which this history left it.
    for (const std::string& line :
         split(cell(control().run("TIMELINE_HISTORY " + control().timeline()), 1), '\n')) {
      const Names fields = split(line, '\t');
      if (fields.size() > 1 && fields[0] == former[1] &&
          lsn_of(place.position) <= lsn_of(fields[1]))
        return {.needs_witness = true};
    }
    return Lineage::forked();
  }

  std::vector<LoggedTable> examine(const std::vector<TableName>& tables) override {
    return publication().examine(tables);
  }

  Drift drift(const std::string& former, const std::string& definition, const Names& key) override {
    if (former == definition) return {};
    return drift_between(
        Definition::parse(former), Definition::parse(definition), key, [this](ObjectId partition) {
          return session().scalar(fmt::format("SELECT pg_relation_size({})", partition)) == "0";
        });
  }

  // The server sends only what it has flushed. A commit makes it flush the rest within moments.
  LogPosition end() override {
    const Row row =
        session().query("SELECT pg_current_wal_insert_lsn(), pg_current_wal_flush_lsn()").at(0);
    if (cell(row, 0) != cell(row, 1)) session().run("SELECT pg_current_xact_id()");
    return position_of(lsn_of(cell(row, 0)));
  }

  std::int64_t bytes_between(const LogPosition& from, const LogPosition& to) const override {
    return static_cast<std::int64_t>(lsn_of(to) - lsn_of(from));
  }

  std::optional<CaptureStatus> measure() override {
    const auto rows = session().query(
        "SELECT confirmed_flush_lsn, GREATEST(lsn - confirmed_flush_lsn, 0), GREATEST(lsn - "
        "restart_lsn, 0), active, wal_status = 'lost' "
        "FROM (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE "
        "pg_current_wal_lsn() END) now(lsn), (SELECT *" +
        from_slot() + " AND database = current_database()) slot");
    if (rows.empty()) return std::nullopt;
    const Row& row = rows[0];
    return CaptureStatus{.slot = slot_,
                         .position = row.at(0) ? position_of(lsn_of(cell(row, 0))) : "",
                         .lag_bytes = parse_integer(cell(row, 1)),
                         .retained_bytes = parse_integer(cell(row, 2)),
                         .is_active = cell(row, 3) == "t",
                         .is_lost = cell(row, 4) == "t"};
  }

  Names slots() override {
    std::set<std::string> names;
    for (const Row& row :
         session().query("SELECT slot_name FROM pg_catalog.pg_replication_slots WHERE database = "
                         "current_database() AND NOT temporary AND slot_name ~ '^floodmark_'"))
      names.insert(cell(row, 0));
    for (const auto& [slot, destination] : destinations()) names.insert(slot);
    return {names.begin(), names.end()};
  }

  std::map<std::string, std::string> destinations() override { return published_slots(session()); }

  std::optional<CaptureStatus> status() override {
    const Publication own(session(), publication_for(slot_), false);
    std::optional<CaptureStatus> found = measure();
    const auto destination = own.destination();
    if (!destination) return found;
    if (!found) found = {.slot = slot_, .is_lost = true};
    found->publication = own.name();
    found->destination = *destination;
    for (const TableName& table : own.tables()) found->tables.push_back(to_string(table));
    return found;
  }

  std::unique_ptr<CellDecoder> decoder(const LoggedTable& table,
                                       const std::vector<std::size_t>& origins,
                                       const WireSchema& columns) override {
    const Definition definition = Definition::parse(table.definition);
    std::vector<ObjectId> types;
    types.reserve(origins.size());
    for (const std::size_t origin : origins) types.push_back(definition.columns.at(origin).type);
    return make_cell_decoder(session(), types, columns);
  }

  void claim() override {
    const std::string lock =
        fmt::format("SELECT pg_try_advisory_lock({}, hashtext('{}'))", kSlotLockClass, slot_);
    for (LockWait wait(context_); !is_claimed_ && cell(control().run(lock), 0) != "t";)
      wait.pause([this] { return fmt::format("the slot {} is being read by another run", slot_); });
    is_claimed_ = true;
  }

  void publish(const std::vector<TableName>& tables, const std::string& destination) override {
    publication().publish(tables, slot_, destination);
  }

  LogSnapshot snapshot(const std::vector<Relation>& relations,
                       std::chrono::milliseconds patience) override {
    const SlotState state = slot_state();
    if (!state.loss.empty()) drop_slot();
    const bool is_temporary = state.exists && state.loss.empty();
    const bool fails_over = session().server_version() >= kFirstWithFailover;
    Replication maker(pinned(), context_, patience);
    Row made;
    try {
      made = maker.run(
          is_temporary
              ? fmt::format("CREATE_REPLICATION_SLOT floodmark_{} TEMPORARY LOGICAL pgoutput "
                            "EXPORT_SNAPSHOT",
                            random_id())
              : fmt::format("CREATE_REPLICATION_SLOT \"{}\" LOGICAL pgoutput {}", slot_,
                            fails_over ? "(SNAPSHOT 'export', FAILOVER)" : "EXPORT_SNAPSHOT"));
    } catch (const Error& error) {
      if (maker.wire().last_code() == "42710")
        throw Error(error.kind(), error.what(), Persistence::kTransient);
      if (maker.wire().last_code() != "55P03") throw;
      fail(ErrorKind::kBusy,
           "a snapshot of the log waits for every transaction that is writing in {}, and one has "
           "not ended. End it "
           "(pg_stat_activity and pg_prepared_xacts list them), or raise --lock-timeout.",
           location());
    }
    const LoggedCommit at{position_of(lsn_of(cell(made, 1))), clock(session()).micros};
    return {hold_snapshot(std::make_shared<Server>(pinned()), context_, kReader, relations,
                          cell(made, 2)),
            at};
  }

  std::unique_ptr<ChangeStream> open(const std::vector<FollowedTable>& tables,
                                     const LogPosition& start) override {
    StreamTerms terms{slot_, publication().name(), lsn_of(start)};
    for (const FollowedTable& table : tables)
      terms.tables.push_back({Definition::parse(table.place.definition),
                              Definition::parse(table.definition), table.key});
    return open_stream(pinned(), context_, std::move(terms));
  }

  // Unlike a stream's confirmation, this also frees the log that a restart of the stream would not
  // need.
  void confirm(const LogPosition& position) override {
    when_slot_is_free(session().wire(), slot_, [&] {
      session().run(
          fmt::format("SELECT pg_replication_slot_advance(slot_name, '{0}'){1} AND "
                      "confirmed_flush_lsn <= '{0}'",
                      position_of(lsn_of(position)), from_slot()));
    });
  }

  void drop() override {
    drop_slot();
    Publication(session(), publication_for(slot_), false).drop();
  }

 private:
  Session& session() {
    if (!session_) session_.emplace(server_, context_, Purpose::kSource);
    return *session_;
  }

  // Of several hosts, every connection must reach the same one.
  ServerAddress pinned() { return session().wire().pinned(server_->address()); }

  // This connection holds the claim, which a pooler's could not.
  Replication& control() {
    if (!control_) control_.emplace(pinned(), context_, context_.lock_timeout);
    return *control_;
  }

  Publication publication() {
    const bool is_given = !address_.publication.empty();
    return {session(), is_given ? address_.publication : publication_for(slot_), is_given};
  }

  std::string from_slot() const {
    return fmt::format(" FROM pg_catalog.pg_replication_slots s WHERE slot_name = '{}'", slot_);
  }

  void drop_slot() {
    when_slot_is_free(session().wire(), slot_, [this] {
      session().run("SELECT pg_drop_replication_slot(slot_name)" + from_slot() +
                    " AND database = current_database()");
    });
  }

  std::shared_ptr<Server> server_;
  Context context_;
  LogAddress address_;
  std::optional<Session> session_;
  std::optional<Replication> control_;
  std::string slot_;  // check_slot_name() has made it safe to put in SQL.
  std::string history_;
  bool is_claimed_ = false;
};

}  // namespace

std::unique_ptr<ChangeLog> open_change_log(std::shared_ptr<Server> server, const Context& context,
                                           LogAddress address) {
  return std::make_unique<WriteAheadLog>(std::move(server), context, std::move(address));
}

}  // namespace floodmark::postgres
