#include "connectors/libsql/connector.h"

#include "base/failure.h"
#include "connectors/libsql/dialect.h"
#include "connectors/libsql/pipeline.h"
#include "connectors/sqlite/source.h"
#include "data/time_text.h"
#include "sql/state/state_table.h"

namespace floodmark::libsql {
namespace {

using Ending = Pipeline::Ending;

// Returns a statement that fails, by integer overflow, if the condition holds.
std::string fails_if(const std::string& condition) {
  return fmt::format("SELECT abs(-9223372036854775807 - ({}))", condition);
}

// A load's rows are staged at once, but its statements are deferred, and run in one request at the
// commit. A query before that runs them too, and rolls back. There is no lock: the commit fails if
// another run committed first.
class RemoteConnection : public sqlite::ValueConnection, ServerActivity {
 public:
  RemoteConnection(const http::Server& server, const Context& context, Purpose purpose)
      : pipeline_(server, context, error_kind(purpose)) {}

  ~RemoteConnection() override {
    try {
      if (has_staging_) drop_tables_like("_floodmark_*" + suffix_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next commit drops them.
    }
  }

  const WriteDialect& dialect() const override { return dialect_; }
  const LoadTraits& traits() const override {
    // In a subquery, Turso confuses a table with an outer alias of the same name, and counts a
    // window function's rows as changed. So such results are stored first.
    static const LoadTraits traits{.writes_in_transaction = false,
                                   .adds_key_later = false,
                                   .readers_block_writers = true,
                                   .nests_subqueries = false,
                                   .has_lag = false};
    return traits;
  }
  ServerActivity* activity() override { return this; }
  std::string location() const override { return pipeline_.location(); }

  std::int64_t execute(const std::string& sql) override {
    pipeline_.context().trace(sql);
    deferred_.push_back(sql);
    const bool changes_rows =
        sql.starts_with("INSERT") || sql.starts_with("UPDATE") || sql.starts_with("DELETE");
    // Not every server reports the changed rows in its reply.
    return changes_rows ? count("SELECT changes()") : 0;
  }

  std::vector<Row> query(const std::string& sql) override {
    pipeline_.context().trace(sql);
    Names statements = deferred_;
    statements.push_back(sql);
    const auto run = [&] {
      return deferred_.empty() ? pipeline_.run(sql)
                               : pipeline_.run_together(statements, Ending::kRollBack);
    };
    return detect_race(run).rows;
  }

  Schema describe(const Probe& probe) override {
    pipeline_.context().trace(probe.without_rows);
    return pipeline_.run(probe.without_rows).columns;
  }

  std::unique_ptr<BatchStream> read_watched(const std::string& sql, const WireSchema& columns,
                                            sqlite::ValueWatcher watcher) override {
    pipeline_.context().trace(sql);
    return pipeline_.read(sql, columns, std::move(watcher));
  }

  void write(const TableName& table, const WireSchema& columns, BatchStream& rows) override {
    constexpr std::int64_t kRowsPerRequest = 5000;
    insert_literals(
        dialect_.table(table), columns, rows, literal_writer,
        [this](const std::string& sql) { detect_race([&] { return pipeline_.run(sql); }); },
        kRowsPerRequest);
  }

  RowCheck value_check(const WireSchema& columns) const override {
    return literal_check(columns, literal_writer);
  }

  std::optional<TableInfo> inspect(const TableName& table) override {
    auto info = ValueConnection::inspect(table);
    if (info) identities_[table.name] = info->identity;
    return info;
  }

  // Turso cannot rename a column while the identity trigger exists. The commit recreates it.
  void rename_column(const TableName& table, const std::string& from,
                     const std::string& to) override {
    if (const std::string& identity = identities_[table.name]; !identity.empty())
      execute("DROP TRIGGER IF EXISTS " + dialect_.quote(identity));
    SqlConnection::rename_column(table, from, to);
  }

  std::string ensure_identity(const TableName& table) override {
    std::string& identity = identities_[table.name];
    if (identity.empty()) identity = sqlite::new_identity();
    execute(sqlite::identity_statement(table, identity));
    return identity;
  }

  Cursor classify(Cursor cursor, const std::string& select) override {
    if (!dialect_.compares_exactly(cursor))
      refuse(
          "{} cannot be a cursor: it holds numbers as text, which libSQL cannot compare exactly. "
          "CAST it.",
          cursor.expression);
    return ValueConnection::classify(std::move(cursor), select);
  }

  std::optional<ServerClock> clock() override {
    const Instant now =
        Instant::parse(strings("SELECT strftime('%Y-%m-%d %H:%M:%f', 'now')").at(0));
    return ServerClock{now.seconds * kMicrosPerSecond + now.nanos / 1000};
  }

  // Each read has its own snapshot.
  void begin_snapshot(const TableName* /*table*/, const std::string& /*select*/,
                      Completeness /*completeness*/) override {}
  void end_snapshot() override {}

  void begin_load(const std::vector<TableName>& tables) override {
    table_ = {"", lower(tables.at(0).name)};
    version_ = version();
    suffix_ = fmt::format("_{}_{}_{}", short_name(table_), version_, random_id().substr(0, 8));
    dialect_.set_staging_suffix(suffix_);
  }

  void stage(const std::string& sql) override {
    pipeline_.context().trace(sql);
    has_staging_ = true;
    detect_race([&] { return pipeline_.run(sql); });
  }

  bool changes_one_row(const std::string& sql) override {
    pipeline_.context().trace(sql);
    if (contains(sql, kStateTable) && !std::exchange(is_guarded_, true))
      deferred_.push_back(fails_if(fmt::format("({}) <> {}", version_query(), version_)));
    deferred_.insert(deferred_.end(), {sql, fails_if("changes() <> 1")});
    return true;
  }

  void commit() override {
    pipeline_.context().trace("COMMIT");
    detect_race([this] { return pipeline_.run_together(deferred_, Ending::kCommit); });
    deferred_.clear();
    has_staging_ = false;
    // Runs that began before this commit can no longer commit, so drop their staging tables.
    if (std::exchange(is_guarded_, false))
      drop_tables_like(fmt::format("_floodmark_*_{}_*", short_name(table_)),
                       fmt::format("*_{}_{}_*", short_name(table_), version()));
  }

 private:
  std::string version_query() const {
    return fmt::format(
        "SELECT COALESCE(SUM(version), 0) FROM {} WHERE table_name = {} COLLATE NOCASE",
        kStateTable, dialect_.text_literal(table_.name));
  }

  // The version grows with each commit to the table.
  std::int64_t version() {
    if (pipeline_.run(fmt::format("SELECT 1 FROM sqlite_schema WHERE name = '{}'", kStateTable))
            .rows.empty())
      return 0;
    return std::stoll(cell(pipeline_.run(version_query()).rows.at(0), 0));
  }

  void drop_tables_like(const std::string& pattern, const std::string& spared = "") {
    const std::string sql = fmt::format(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB '{}' AND name NOT GLOB "
        "'{}'",
        pattern, spared);
    for (const Row& row : pipeline_.run(sql).rows)
      pipeline_.run("DROP TABLE IF EXISTS " + dialect_.quote(cell(row, 0)));
  }

  // Another run's commit may have made the statement fail in any way.
  template <typename Call>
  Outcome detect_race(Call call) {
    try {
      return call();
    } catch (const Error& error) {
      if (table_.name.empty() || error.transient() || error.kind() == ErrorKind::kCancelled) throw;
      if (version() == version_ && !contains(error.what(), "overflow")) throw;
      throw Error(ErrorKind::kBusy,
                  fmt::format("another run changed {} during this one.", table_.name),
                  Persistence::kTransient);
    }
  }

  Pipeline pipeline_;
  RemoteDialect dialect_;
  TableName table_;  // This is the table being loaded.
  std::int64_t version_ = 0;
  std::string suffix_;
  Names deferred_;
  std::map<std::string, std::string> identities_;
  bool has_staging_ = false;
  bool is_guarded_ = false;
};

http::Server server_of(const Uri& uri) {
  const ServerAddress address = ServerAddress::parse(uri);
  if (address.hosts.empty() || !address.database.empty())
    refuse("write libsql://host?authToken=..., or sqlite:///path for a file.");
  UriOptions options(address);
  const auto tls = options.take_switch("tls");
  const auto secure = options.take_switch("secure");
  http::Server server = http::Server::of(address, secure ? secure : tls);
  for (const char* name : {"authToken", "auth_token"}) {
    if (const auto token = options.take(name)) server.authorization = "Bearer " + *token;
  }
  options.finish("libSQL");
  return server;
}

class RemoteConnector : public sqlite::ValueConnector {
 public:
  RemoteConnector(const Uri& uri, const Context& context)
      : ValueConnector(context, {.loads_one_at_a_time = true}), server_(server_of(uri)) {}

  std::unique_ptr<SqlConnection> connect(Purpose purpose) override {
    return std::make_unique<RemoteConnection>(server_, context(), purpose);
  }

 private:
  http::Server server_;
};

}  // namespace

ConnectorKind kind() {
  return {{"Turso, libSQL", {"libsql"}, Wholeness::kAlways, every_strategy()},
          connector_of<RemoteConnector>,
          ConnectorKind::Holds::kTables,
          nullptr,
          sqlite::without_reserved_prefix};
}

}  // namespace floodmark::libsql
