#include "connectors/postgres/capture/row_versions.h"

#include "base/digest.h"
#include "base/failure.h"
#include "connectors/postgres/capture/key_ranges.h"
#include "connectors/postgres/capture/table_facts.h"
#include "connectors/postgres/client/catalog.h"
#include "connectors/postgres/client/type_catalog.h"
#include "data/number_text.h"

namespace floodmark::postgres {
namespace {

// Row versions can be told apart only within 2^31 transactions.
constexpr std::int64_t kOldestFloor = std::int64_t{1} << 30;

// A moment in a table's life. Every later write has a transaction id of `floor` or above.
struct Moment {
  // A restart may follow a crash that lost commits, or a restore from a backup. Either reuses ids.
  // A database that is made from a template has the same tables, but has missed later writes.
  std::string server;
  std::string definition;
  std::int64_t floor = 0;
  std::int64_t next_id = 0;  // Not stored.
  std::string more;

  static Moment parse(const std::string& text) {
    Names parts = split(text, '\n');
    parts.resize(4);
    return {parts[0], parts[1], try_parse_integer(parts[2]).value_or(0), 0, parts[3]};
  }
  std::string text() const {
    return fmt::format("{}\n{}\n{}\n{}", server, definition, floor, more);
  }

  // Explains why the writes between `former` and this moment cannot be told, or returns "".
  std::string break_since(const Moment& former) const {
    if (server != former.server) return "the server has restarted, or the database was replaced";
    if (definition != former.definition)
      return "the table was altered or rewritten since the last run";
    if (former.floor > next_id || next_id - former.floor > kOldestFloor)
      return "the last run was too long ago";
    return "";
  }

  // Selects the rows written since. An old row's id may look recent, which only makes it count.
  std::string later_rows() const {
    return fmt::format(
        "age(xmin) BETWEEN (SELECT age(xid(pg_snapshot_xmax(pg_current_snapshot())))) AND (SELECT "
        "age(xid('{}'::xid8)))",
        floor);
  }
};

// A transaction in another database cannot write to the table, so it does not hold the floor down.
// A standby does not list the open transactions. Recovery from a crash resets the statistics.
Moment moment_of(Session& session, const CaptureFacts& facts) {
  const Row row = session
                      .query(
                          "SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), "
                          "extract(epoch FROM "
                          "pg_stat_get_bgwriter_stat_reset_time()), (SELECT oid FROM "
                          "pg_catalog.pg_database WHERE "
                          "datname = current_database())), CASE WHEN pg_is_in_recovery() "
                          "THEN pg_snapshot_xmin(now) ELSE COALESCE((SELECT open FROM "
                          "pg_snapshot_xip(now) open WHERE NOT EXISTS (SELECT FROM "
                          "pg_catalog.pg_stat_activity WHERE backend_xid = xid(open) "
                          "AND datname <> current_database()) ORDER BY 1 LIMIT 1), "
                          "pg_snapshot_xmax(now)) END, pg_snapshot_xmax(now) FROM "
                          "pg_current_snapshot() now")
                      .at(0);
  return {cell(row, 0), digest_of(facts.definition.text(), kDigestDigits),
          parse_integer(cell(row, 1)), parse_integer(cell(row, 2))};
}

// These keep rows elsewhere, or in another way, though they speak PostgreSQL's protocol.
bool is_look_alike(Session& session) {
  return session.scalar(
             "SELECT version() !~ '^PostgreSQL ' OR version() ~* "
             "'-YB-|Greenplum|Cloudberry|Redshift|Cockroach' OR EXISTS (SELECT FROM "
             "pg_catalog.pg_extension WHERE extname IN ('citus', 'timescaledb'))") == "t";
}

class TransactionIds : public RowVersions {
 public:
  TransactionIds(Session& session, TableName table) : session_(session), table_(std::move(table)) {}

  std::string obstacle() override {
    if (!facts().is_table || facts().has_children) return "it is not an ordinary table";
    if (facts().primary_key.empty()) return "it has no primary key";
    if (facts().has_row_security) return "a row security policy applies to it";
    if (!facts().odd_type.empty())
      return fmt::format("a value of type {} can change by itself", facts().odd_type);
    if (!facts().may_select)
      return fmt::format("the role may read only some columns. Run: GRANT SELECT ON {}",
                         dialect().table(table_));
    return is_look_alike(session_) ? "the server does not keep PostgreSQL's row versions" : "";
  }

  std::string distrust(const std::string& state) override {
    const Moment former = Moment::parse(state);
    if (!KeyRanges::parse(former.more)) return "the stored row counts are damaged";
    return moment_of(session_, facts()).break_since(former);
  }

  std::string filter(const std::string& state) override {
    return Moment::parse(state).later_rows();
  }

  VersionScan scan(const std::string& state) override {
    facts_.reset();
    Moment now = moment_of(session_, facts());
    const Moment former = Moment::parse(state);
    if (!state.empty() && !now.break_since(former).empty())
      throw Error(ErrorKind::kSource, "the table was altered during the run.",
                  Persistence::kTransient);
    KeyRanges before = state.empty() ? KeyRanges{} : KeyRanges::parse(former.more).value();
    const Schema key = key_columns();
    const KeyRanges after = count(key, std::max(before.shift, shift_for(key.at(0))),
                                  state.empty() ? "false" : former.later_rows());
    before.coarsen(after.shift);
    now.more = after.text();

    VersionScan found{.state = now.text()};
    for (const auto& [number, range] : after.ranges) {
      found.rows += range.rows;
      found.candidates += range.candidates;
    }
    for (const auto [first, last] : after.shrunken_since(before, found.shrunken_rows))
      found.shrunken.push_back(
          {key[0].name, edge_at(first, key[0].type, '0'), edge_at(last, key[0].type, 'f')});
    return found;
  }

 private:
  const CaptureFacts& facts() {
    if (!facts_) facts_ = capture_facts(session_, {table_}, "").at(0);
    return *facts_;
  }

  Schema key_columns() {
    Schema key;
    for (const std::string& name : facts().primary_key) {
      const Attribute& column = *facts().definition.find(name);
      key.push_back(
          {name, types_of(session_, {fmt::format("{}, {}", column.type, column.modifier)}).at(0)});
    }
    if (key.empty()) fail_changed_columns();
    return key;
  }

  // Returns a number that rises with the key. A UUID's is its first seven bytes. Other types have
  // none, so all their keys are in one range.
  static std::string number_of(const Column& column) {
    const std::string name = dialect().quote(column.name);
    if (column.type.kind == kInteger) return name + "::bigint";
    if (column.type.kind != kUuid) return "0::bigint";
    return fmt::format("('x' || encode(substr(uuid_send({}), 1, 7), 'hex'))::bit(56)::bigint",
                       name);
  }

  // `filler` completes a UUID.
  static Edge edge_at(std::int64_t number, const Type& type, char filler) {
    if (type.kind == kInteger) return {number};
    if (type.kind != kUuid) return {};
    const std::string hex = fmt::format("{:014x}{}", number, std::string(18, filler));
    return {
        Value::parse(ValueKind::kText, join({hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4),
                                             hex.substr(16, 4), hex.substr(20)},
                                            "-"))};
  }

  int shift_for(const Column& first) {
    const auto end = [&](std::string_view direction) {
      return fmt::format("COALESCE((SELECT {} FROM {} AS t ORDER BY t.{} {} LIMIT 1), 0)",
                         number_of(first), dialect().table(table_), dialect().quote(first.name),
                         direction);
    };
    const Row row = session_.query(fmt::format("SELECT {}, {}", end("ASC"), end("DESC"))).at(0);
    return KeyRanges::shift_for(parse_integer(cell(row, 0)), parse_integer(cell(row, 1)));
  }

  // The planner expects a group for each row, and would sort the table.
  KeyRanges count(const Schema& key, int shift, const std::string& is_candidate) {
    std::string hash = "0";
    for (const auto& [name, type] : key) {
      const std::string sql = dialect().quote(name);
      hash = type.kind == kInteger ? fmt::format("hashint8extended({}, {})", sql, hash)
             : type.kind == kUuid
                 ? fmt::format("uuid_hash_extended({}, {})", sql, hash)
                 : fmt::format("hashtextextended({}::text COLLATE \"C\", {})", sql, hash);
    }
    KeyRanges found{.shift = shift};
    for (const Row& row : session_.query(
             fmt::format("SET LOCAL enable_sort = off; SELECT {} >> {}, COUNT(*), bit_xor({}) & "
                         "{}, COUNT(*) FILTER (WHERE {}) FROM {} GROUP BY 1",
                         number_of(key[0]), shift, hash, (1 << KeyRanges::kDigestBits) - 1,
                         is_candidate, dialect().table(table_))))
      found.ranges[parse_integer(cell(row, 0))] = {
          parse_integer(cell(row, 1)), static_cast<unsigned>(parse_integer(cell(row, 2))),
          parse_integer(cell(row, 3))};
    session_.run("SET LOCAL enable_sort = DEFAULT");
    return found;
  }

  Session& session_;
  TableName table_;
  std::optional<CaptureFacts> facts_;
};

// The table is intact if it has the right number of rows, and every row that was written since the
// floor was written by one of our loads. Their ids are in Moment::more.
class ForeignWrites : public EditCheck {
 public:
  ForeignWrites(Session& session, TableName table) : session_(session), table_(std::move(table)) {}

  bool is_intact(const std::string& seal, std::int64_t rows, const std::string& valid_to) override {
    const CaptureFacts facts = capture_facts(session_, {table_}, "").at(0);
    now_ = moment_of(session_, facts);
    const Moment former = Moment::parse(seal);
    if (seal.empty() || !can_prove(facts) || !now_.break_since(former).empty()) return false;
    Names ours;
    for (const std::string& text : split(former.more, ' ')) {
      const std::int64_t id = try_parse_integer(text).value_or(0);
      ours.push_back(fmt::format("xid('{}'::xid8)", id));
      if (id >= now_.floor) now_.more += text + " ";
    }
    const Row row =
        session_
            .query(fmt::format(
                "SELECT COUNT(*){}, COUNT(*) FILTER (WHERE xmin <> ALL(ARRAY[{}]) AND {}) FROM {}",
                valid_to.empty() ? "" : " FILTER (WHERE " + dialect().quote(valid_to) + " IS NULL)",
                join(ours), former.later_rows(), dialect().table(table_)))
            .at(0);
    return parse_integer(cell(row, 0)) == rows && cell(row, 1) == "0";
  }

  // The floor is from before the table was read, so an edit that the load did not see shows next
  // time.
  std::string seal() override {
    const CaptureFacts facts = capture_facts(session_, {table_}, "").at(0);
    if (!can_prove(facts) || is_look_alike(session_)) return "";
    Moment sealed = now_;
    sealed.definition = digest_of(facts.definition.text(), kDigestDigits);
    sealed.more += session_.scalar("SELECT pg_current_xact_id()");
    return sealed.text();
  }

 private:
  // A trigger could change other rows under our transaction's id.
  static bool can_prove(const CaptureFacts& facts) {
    return facts.is_table && !facts.has_children && !facts.has_triggers;
  }

  Session& session_;
  TableName table_;
  Moment now_;
};

}  // namespace

std::unique_ptr<RowVersions> row_versions_of(Session& session, const TableName& table) {
  return std::make_unique<TransactionIds>(session, table);
}

std::unique_ptr<EditCheck> edit_check_of(Session& session, const TableName& table) {
  return std::make_unique<ForeignWrites>(session, table);
}

}  // namespace floodmark::postgres
