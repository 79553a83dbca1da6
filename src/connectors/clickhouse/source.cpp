#include "connectors/clickhouse/source.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "connectors/clickhouse/dialect.h"
#include "connectors/clickhouse/read_plan.h"
#include "connectors/clickhouse/session.h"
#include "data/number_text.h"
#include "sql/read/sql_source.h"

namespace floodmark::clickhouse {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kAllowSettings = "give the user readonly = 2 in place of 1";

class SourceSession : public Session, ServerActivity {
 public:
  SourceSession(const Settings& settings, const Context& context)
      : Session(settings, context, Purpose::kSource) {}

  // Call once, before any read.
  void attach(const Source& source) {
    relation_ = source.info().relation;
    select_ = source.explain({});
    columns_ = names_of(source.columns());
    if (!is_as_wanted("final")) write_final_or_refuse();
  }

  std::vector<Row> query(const std::string& sql) override {
    return Session::query(with_final(sql));
  }

  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override {
    if (!is_as_wanted("prefer_column_name_to_alias")) check_aliases(sql);
    for (const WireColumn& column : columns) check_json_is_exact(column);
    return Session::read(with_final(sql), columns);
  }

  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness completeness) override {
    const auto lag = await_replica();
    if (completeness != Completeness::kEveryRow) return;
    if (lag && lag->is_certain)
      fail(ErrorKind::kSource,
           "{}, and the rows that it lacks would count as deleted. Read from another replica, or "
           "pass --source-is-complete.",
           lag->reason);
    if (has_row_policy())
      fail(ErrorKind::kSource,
           "a row policy hides rows of {} from this user, and they would count as deleted. Read as "
           "a user who sees every row, or pass --source-is-complete.",
           floodmark::describe(relation_));
  }

  // Any running insert counts, since a materialized view may pass its rows on.
  ServerActivity* activity() override { return this; }

  std::vector<OpenTransaction> open_transactions() override {
    Names open = running_inserts().value_or(Names{});
    for (int waits = 0; waits < 5 && !open.empty(); ++waits) {
      connection().context().cancel.sleep(100ms);
      const Names still = running_inserts().value_or(open);
      std::erase_if(open, [&](const std::string& id) { return !contains(still, id); });
    }
    std::vector<OpenTransaction> transactions;
    for (const std::string& id : open) transactions.push_back({id});
    return transactions;
  }

  std::string late_commit_risk(const TableName* /*table*/, const std::string& /*select*/,
                               const Cursor& cursor) override {
    if (plan().reads_other_servers)
      return "its rows come from other servers, which get their inserts at different times";
    if (!is_as_wanted("select_sequential_consistency"))
      return "the replica may be behind, and this user may not set select_sequential_consistency";
    if (const auto lag = await_replica()) return lag->reason;
    if (!is_set_by_server(cursor) || running_inserts()) return "";
    return fmt::format(
        "this user cannot see running inserts, which takes SELECT on {}",
        has_replicas() ? "system.processes and system.clusters, and REMOTE" : "system.processes");
  }

  std::optional<ServerClock> clock() override {
    const Row row =
        query("SELECT toUnixTimestamp64Micro(now64(6)), timeZoneOffset(now(serverTimezone()))")
            .at(0);
    return ServerClock{parse_integer(cell(row, 0)), parse_integer(cell(row, 1))};
  }

 private:
  bool is_as_wanted(const std::string& setting) {
    return connection().query_settings().is_as_wanted(setting);
  }

  const ReadPlan& plan() {
    if (!plan_)
      plan_ = plan_of(connection(), with_final(select_),
                      relation_.is_query() ? nullptr : &relation_.table);
    return *plan_;
  }

  std::string with_final(const std::string& sql) const {
    if (!writes_final_) return sql;
    const std::string from = " FROM " + dialect().table(relation_.table);
    return replace_all(sql, from, from + " FINAL");
  }

  // This serves a user who may not set `final`. FINAL does not reach into a view or a query.
  void write_final_or_refuse() {
    writes_final_ = !relation_.is_query() && takes_final(relation_.table);
    if (writes_final_) return;
    for (const ReadTable& table : plan().tables) {
      if (table.merges_rows() && !table.is_final)
        refuse(
            "{} reads {}, a {}, without FINAL, so superseded rows would arrive. Write FINAL after "
            "that table's name, or {}.",
            floodmark::describe(relation_), to_string(table.name), table.engine, kAllowSettings);
    }
  }

  bool takes_final(const TableName& table) {
    const std::string engine = engine_of(table);
    if (!contains(Names{"Distributed", "Merge", "Buffer", "MaterializedView"}, engine))
      return ReadTable{table, engine}.merges_rows();
    try {
      query(fmt::format("SELECT 1 FROM {} FINAL LIMIT 1", dialect().table(table)));
      return true;
    } catch (const Error& error) {
      if (!contains(error.what(), "support FINAL")) throw;
      return false;
    }
  }

  void check_aliases(const std::string& sql) const {
    const std::vector<Token> tokens = tokenize(sql);
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (tokens[i].depth == 0 && tokens[i - 1].is("as") &&
          contains(columns_, tokens[i].unquoted()))
        refuse(
            "ClickHouse would take the alias \"{}\" for the column of that name in the rest of the "
            "query. Choose another, or {}.",
            tokens[i].unquoted(), kAllowSettings);
    }
  }

  // Arrays, maps and tuples are read as JSON, in which these types depend on a setting.
  void check_json_is_exact(const WireColumn& column) {
    static const std::map<std::string, std::string> settings = {
        {"DateTime", "date_time_output_format"},
        {"Float", "output_format_json_quote_denormals"},
        {"Int64", "output_format_json_quote_64bit_integers"}};
    for (const auto& [type, setting] : settings) {
      if ((column.type.kind == kJson || column.type.is_nested()) &&
          contains(column.type.native.name, type) && !is_as_wanted(setting))
        refuse(
            "column \"{}\" is a {}, which is read exactly only with the setting {}. Cast it in "
            "--select, or {}.",
            column.name, column.type.native.name, setting, kAllowSettings);
    }
  }

  // A policy under a Merge table shows only in the plan of the table that has it.
  bool has_row_policy() {
    plan_.reset();
    return plan().has_row_policy || std::ranges::any_of(plan().tables, [&](const ReadTable& table) {
             return table.engine.ends_with("MergeTree") && hides_rows(connection(), table.name);
           });
  }

  bool has_replicas() {
    return connection().query_settings().has_shared_storage() ||
           std::ranges::any_of(plan().tables, &ReadTable::is_replicated);
  }

  std::optional<Lag> await_replica() {
    std::optional<Lag> found;
    for (const ReadTable& table : plan().tables) {
      if (!table.is_replicated() || (found && found->is_certain)) continue;
      if (auto lag = catch_up(connection(), table.name, Access::kRead)) found = std::move(lag);
    }
    return found;
  }

  // Returns nothing if this user cannot see them all.
  std::optional<Names> running_inserts() {
    const std::string filter = "query_kind IN ('Insert', 'AsyncInsertFlush')";
    const auto rows =
        has_replicas()
            ? processes_of_all_replicas(connection(), relation_.table.schema, "query_id", filter)
            : connection().query_if_allowed("SELECT query_id FROM system.processes WHERE " +
                                            filter);
    if (!rows) return std::nullopt;
    Names ids;
    for (const Row& row : *rows) ids.push_back(cell(row, 0));
    return ids;
  }

  // A default such as now() is computed when an insert begins, but its rows appear at its end.
  bool is_set_by_server(const Cursor& cursor) {
    return std::ranges::any_of(plan().tables, [&](const ReadTable& table) {
      return count(fmt::format("SELECT count(){} AND name = {} AND default_kind != ''",
                               from_system("columns", table.name), text(cursor.expression))) > 0;
    });
  }

  Relation relation_;
  std::string select_;
  Names columns_;
  bool writes_final_ = false;
  std::optional<ReadPlan> plan_;
};

}  // namespace

std::unique_ptr<Source> open_source(const Settings& settings, const Context& context,
                                    const Relation& relation) {
  const auto session = std::make_shared<SourceSession>(settings, context);
  auto source = open_sql_source(session, relation);
  session->attach(*source);
  return source;
}

}  // namespace floodmark::clickhouse
