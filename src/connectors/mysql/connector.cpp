#include "connectors/mysql/connector.h"

#include <future>

#include "base/failure.h"
#include "base/lock_wait.h"
#include "connectors/mysql/capture/change_log.h"
#include "connectors/mysql/client/abandoned_sessions.h"
#include "connectors/mysql/client/catalog.h"
#include "connectors/mysql/client/ddl.h"
#include "connectors/mysql/design/circles.h"
#include "connectors/mysql/design/design.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/literals.h"
#include "connectors/mysql/open_transactions.h"
#include "connectors/mysql/row_stream.h"
#include "data/number_text.h"
#include "sql/schema/schema_dialect.h"

namespace floodmark::mysql {
namespace {

class MySqlConnection : public LogConnection, ServerActivity {
 public:
  MySqlConnection(Settings settings, const Context& context, Purpose purpose,
                  std::shared_ptr<OwnLoads> loads, std::shared_ptr<AbandonedSessions> abandoned)
      : LogConnection(purpose),
        settings_(std::move(settings)),
        session_(settings_, context, purpose),
        server_(configure(session_, purpose)),
        dialect_(mysql::dialect(server_)),
        loads_(std::move(loads)),
        abandoned_(std::move(abandoned)) {
    abandoned_->end_all(session_);
  }

  ~MySqlConnection() override {
    try {
      // A load that ends early cannot know whether the server sees it disconnect.
      if (session_.is_broken() || !locks_.empty()) abandoned_->add(session_);
      if (!created_) return;
      session_.execute("ROLLBACK");
      session_.execute("DROP TABLE " + dialect_.table(*created_));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it stays, and is empty.
    }
  }

  const WriteDialect& dialect() const override { return dialect_; }
  const LoadTraits& traits() const override {
    static const LoadTraits traits{.capabilities = capabilities_of(kind().system),
                                   .ddl_commits = true,
                                   .adds_key_later = false,
                                   .has_row_ids = false,
                                   .nests_subqueries = false,
                                   .has_on_conflict = false};
    return traits;
  }
  ServerActivity* activity() override { return this; }

  const Server& server() const override { return server_; }
  std::string location() const override { return session_.location(); }

  std::int64_t execute(const std::string& sql) override {
    return defines_table(sql) ? define_table(session_, server_, sql) : session_.execute(sql);
  }
  std::vector<Row> query(const std::string& sql) override { return session_.query(sql); }

  Schema describe(const Probe& probe) override {
    std::map<std::size_t, std::pair<TableName, std::string>> enums;
    Schema columns;
    {
      const Statement statement = session_.prepare(probe.select);
      columns = columns_of(statement);
      const MYSQL_FIELD* fields = mariadb_stmt_fetch_fields(statement.get());
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if ((fields[i].flags & ENUM_FLAG) != 0 && columns[i].type.kind == kText)
          enums[i] = {{fields[i].db, fields[i].org_table}, fields[i].org_name};
      }
    }
    for (const auto& [i, origin] : enums) add_labels(columns[i].type, origin.first, origin.second);
    return columns;
  }

  Cursor classify(Cursor cursor, const std::string& select) override {
    if (cursor.type.kind != kText) return cursor;
    const Statement statement = session_.prepare(select);
    if ((mariadb_stmt_fetch_fields(statement.get())->flags & (ENUM_FLAG | SET_FLAG)) != 0)
      refuse(
          "{} cannot be a cursor: the server sorts an ENUM or a SET by number, and compares it as "
          "text. Use a number, date, timestamp or text.",
          cursor.expression);
    return cursor;
  }

  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override {
    return read_rows(session_, sql, columns, settings_.read);
  }

  // LOAD DATA LOCAL would turn errors into warnings, and let the server ask for files. Each
  // statement is written while the server runs the one before.
  void write(const TableName& table, const WireSchema& columns, BatchStream& rows) override {
    constexpr std::int64_t kRowsPerInsert = 1000;  // The server takes longer for each row of more.
    std::future<void> running;
    const auto send = [&](const std::string& sql) {
      if (running.valid()) running.get();
      running = std::async(std::launch::async, [this, sql] { session_.insert(sql); });
    };
    insert_literals(
        dialect_.table(table), columns, rows, literal_writer, send, kRowsPerInsert,
        StatementLimit{server_.packet_bytes - 2,
                       fmt::format("the server's max_allowed_packet of {} bytes. Raise that",
                                   server_.packet_bytes)});
    if (running.valid()) running.get();
  }

  RowCheck value_check(const WireSchema& columns) const override {
    return literal_check(columns, literal_writer);
  }
  std::vector<std::int64_t> execute_in_circle(const Names& statements,
                                              const std::vector<TableName>& tables) override {
    return mysql::execute_in_circle(*this, statements, tables);
  }
  // SETVAL takes only a constant, and never goes back.
  void advance_sequence(const StoredColumn& column, const std::string& rows) override {
    if (!server_.is_mariadb) return;
    const auto greatest = try_parse_integer(
        strings(fmt::format("SELECT MAX({}) FROM {}", dialect_.quote(column.name), rows)).at(0));
    if (greatest) query(fmt::format("SELECT SETVAL({}, {})", column.sequence, *greatest));
  }

  std::optional<TableDesign> design(const TableName& table) override {
    return design_of(*this, table, server_.is_mariadb);
  }
  Names other_objects(const Names& schemas) override {
    return mysql::other_objects(*this, schemas);
  }
  const SchemaDialect* schema_dialect() const override { return schema_dialect_.get(); }

  TableName resolve(const TableName& name) override {
    TableName full{name.schema.empty() ? settings_.database : name.schema, name.name};
    if (full.schema.empty())
      refuse("table {0} is in no database. Name one in the URI, or write database.{0}.", name.name);
    if (const auto found = find_table(full)) return *found;
    if (!server_.lowers_table_names) return full;
    // The lock and the state must use the name that the table will have.
    const Row lowered =
        query(fmt::format("SELECT LOWER({}), LOWER({})", dialect_.text_literal(full.schema),
                          dialect_.text_literal(full.name)))
            .at(0);
    return {cell(lowered, 0), cell(lowered, 1)};
  }
  std::optional<TableDefinition> definition_to_rebuild(const TableName& /*table*/) override {
    return std::nullopt;
  }

  // A table that is truncated or rebuilt after this makes the read fail, as transient.
  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness /*completeness*/) override {
    if (!holds_snapshot_) execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  }

  // Going back to the savepoint lets the application alter the tables that have been read.
  void end_snapshot() override {
    execute(holds_snapshot_ ? "ROLLBACK TO SAVEPOINT floodmark" : "ROLLBACK");
  }

  void hold_snapshot() override {
    execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    execute("SAVEPOINT floodmark");
    holds_snapshot_ = true;
  }

  std::vector<OpenTransaction> open_transactions() override {
    return mysql::open_transactions(session_, loads_->sessions(server_name()));
  }
  std::string late_commit_risk(const TableName* table, const std::string& /*select*/,
                               const Cursor& /*cursor*/) override {
    return mysql::late_commit_risk(session_, server_, table);
  }

  // Session saved the server's default zone in @floodmark_zone.
  std::optional<ServerClock> clock() override {
    const Row row =
        query(
            "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', NOW(6)), TIMESTAMPDIFF(SECOND, NOW(), "
            "CONVERT_TZ(NOW(), '+00:00', @floodmark_zone))")
            .at(0);
    return ServerClock{parse_integer(cell(row, 0)), try_parse_integer(cell(row, 1)).value_or(0)};
  }

  // The locks are the session's, so they outlast the commits that DDL makes. Every run takes them
  // in one order.
  void begin_load(const std::vector<TableName>& tables) override {
    loads_->add_session(server_name(), session_.id());
    std::map<std::string, TableName> in_order;
    for (const TableName& table : tables) in_order[short_name(table)] = table;
    for (const auto& entry : in_order) {
      const std::string& lock =
          locks_.emplace_back(dialect_.text_literal("floodmark " + entry.first));
      for (LockWait wait(session_.context());
           strings(fmt::format("SELECT GET_LOCK({}, 0)", lock)).at(0) != "1";) {
        wait.pause([&] {
          return fmt::format("table {} is being loaded by another run (session {})",
                             to_string(entry.second),
                             strings(fmt::format("SELECT IS_USED_LOCK({})", lock)).at(0));
        });
      }
    }
    execute("SET autocommit = 0");
  }

  // Staging tables need a current database.
  void ensure_schema(const std::string& schema) override {
    if (query("SELECT 1 FROM information_schema.schemata WHERE schema_name = " +
              dialect_.text_literal(schema))
            .empty())
      execute("CREATE DATABASE IF NOT EXISTS " + dialect_.quote(schema));
    execute("USE " + dialect_.quote(schema));
  }

  // Even a CREATE that does nothing would commit.
  void ensure_shared_table(const TableName& table, const std::string& columns) override {
    if (!find_table(table))
      execute(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = InnoDB",
                          dialect_.table(table), columns));
  }

  void drop_staging(const TableName& staging) override {
    execute("DROP TEMPORARY TABLE " + dialect_.table(staging));
  }

  void drop_unless_committed(const TableName& table) override {
    created_ = table;
    if (const std::string problem = inspect(table).value().problem; !problem.empty())
      fail(ErrorKind::kDestination,
           "table {} cannot be loaded: {}. Make InnoDB the server's default.", to_string(table),
           problem);
  }

  void exchange(const TableName& built, const TableName& table) override {
    const auto references = inspect(table).value().references;
    if (!references.empty())
      refuse("table {} must be recreated, but {} refers to it. Change it by hand.",
             to_string(table), to_string(references[0].from));
    const std::string old = dialect_.table({table.schema, "_floodmark_old_" + short_name(table)});
    execute("DROP TABLE IF EXISTS " + old);
    execute(fmt::format("RENAME TABLE {0} TO {1}, {2} TO {0}", dialect_.table(table), old,
                        dialect_.table(built)));
    created_.reset();
    execute("DROP TABLE " + old);
  }

  void commit() override {
    created_.reset();
    execute("COMMIT");
    for (const std::string& lock : std::exchange(locks_, {}))
      execute(fmt::format("DO RELEASE_LOCK({})", lock));
  }

  bool reset() override {
    if (locks_.empty()) execute("SET autocommit = 1");
    return locks_.empty();
  }

 private:
  std::string server_name() const { return settings_.endpoint.text() + " " + settings_.socket; }

  Settings settings_;
  Session session_;
  Server server_;
  const WriteDialect& dialect_;
  std::shared_ptr<OwnLoads> loads_;
  std::shared_ptr<AbandonedSessions> abandoned_;
  std::unique_ptr<SchemaDialect> schema_dialect_ = make_schema_dialect(dialect_);
  Names locks_;
  std::optional<TableName> created_;
  bool holds_snapshot_ = false;
};

// MySQL's names take no character of four bytes, and no space at the end.
std::string without_forbidden_characters(std::string name, NameOf /*of*/) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (static_cast<unsigned char>(name[at]) >= 0xF0) name.replace(at, 4, "_");
  }
  return name.substr(0, name.find_last_not_of(" \t\r\n") + 1);
}

std::string obstacle_to_name(const std::string& column) {
  if (contains(Names{"db_row_id", "db_roll_ptr", "db_trx_id", "fts_doc_id"}, lower(column)))
    return "InnoDB reserves it";
  return without_forbidden_characters(column, NameOf::kColumn) != column
             ? "MySQL takes no character of four bytes, and no space at the end"
             : "";
}

class MySqlConnector : public SqlConnector {
 public:
  MySqlConnector(const Uri& uri, const Context& context)
      : SqlConnector(context, {.default_strategy = asks_for_log(uri) ? kCdc : kReplace,
                               .commits_linked_tables = true,
                               .reads_log = asks_for_log(uri)}) {
    ServerAddress address = ServerAddress::parse(uri);
    if (traits().reads_log) log_ = LogAddress::take_from(address);
    settings_ = Settings::parse(address);
  }

  std::string default_dest_table(const std::string& typed) const override {
    return log_.options.dest_table(SqlConnector::default_dest_table(typed));
  }

  std::unique_ptr<ChangeLog> open_log() override {
    const auto connect = [settings = settings_, context = context(), loads = own_loads_,
                          abandoned = abandoned_] {
      return std::make_unique<MySqlConnection>(settings, context, Purpose::kSource, loads,
                                               abandoned);
    };
    return open_change_log(connect, settings_, context(), log_);
  }

  std::unique_ptr<SqlConnection> connect(Purpose purpose) override {
    return std::make_unique<MySqlConnection>(settings_, context(), purpose, own_loads_, abandoned_);
  }

  NameRules name_rules() const override {
    return {.max_bytes = 64, .ignores_case = true, .obstacle = obstacle_to_name};
  }

 private:
  LogAddress log_;
  Settings settings_;
  std::shared_ptr<AbandonedSessions> abandoned_ = std::make_shared<AbandonedSessions>();
};

}  // namespace

ConnectorKind kind() {
  return {{"MySQL, MariaDB",
           {"mysql", "mariadb"},
           Wholeness::kAlways,
           every_strategy(),
           Atomicity::kRows},
          connector_of<MySqlConnector>,
          ConnectorKind::Holds::kDatabases,
          without_forbidden_characters};
}

}  // namespace floodmark::mysql
