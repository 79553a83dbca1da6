#include "connectors/mysql/open_transactions.h"

#include <mysqld_error.h>

#include <random>

#include "base/failure.h"
#include "base/lock_wait.h"
#include "connectors/mysql/dialect.h"
#include "data/number_text.h"

namespace floodmark::mysql {
namespace {

// InnoDB answers from a cache, which it refreshes only if no one has asked for 100 ms. A fresh
// cache shows the very statement that asks. Returns nothing if the cache was stale.
std::optional<std::vector<OpenTransaction>> ask_once(Session& session,
                                                     const std::set<std::int64_t>& own) {
  session.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  const std::vector<Row> rows = session.query(fmt::format(
      "SELECT trx_query LIKE '%{}%', trx_mysql_thread_id, trx_started, trx_is_read_only OR "
      "trx_autocommit_non_locking FROM information_schema.innodb_trx",
      random_id()));
  session.execute("ROLLBACK");
  if (std::ranges::none_of(rows, [](const Row& row) { return cell(row, 0) == "1"; }))
    return std::nullopt;
  std::vector<OpenTransaction> open;
  for (const Row& row : rows) {
    const std::int64_t thread = parse_integer(cell(row, 1));
    // A prepared transaction that its session has left has no thread.
    if (cell(row, 3) != "1" && !own.contains(thread))
      open.push_back({fmt::format("{} since {}", thread, cell(row, 2)), thread == 0});
  }
  return open;
}

// A statement takes its NOW() when it starts, but InnoDB lists it only once it has its table locks.
std::vector<OpenTransaction> waiting_for_tables(Session& session) {
  std::vector<OpenTransaction> open;
  for (const Row& row :
       session.query("SELECT id FROM information_schema.processlist WHERE (state LIKE 'Waiting for "
                     "%lock' OR state = 'Waiting for table flush') AND info NOT LIKE 'SELECT%'"))
    open.push_back({cell(row, 0) + " waiting for a table"});
  return open;
}

// Returns nothing if this user may not run the query.
std::optional<std::vector<Row>> query_if_allowed(Session& session, const std::string& sql) {
  try {
    return session.query(sql);
  } catch (const ServerError& error) {
    if (error.code() != ER_SPECIFIC_ACCESS_DENIED_ERROR) throw;
    return std::nullopt;
  }
}

// Many replicas are not read-only. PROCESS shows the threads of one that is running, and
// REPLICATION CLIENT shows one that is stopped too.
bool is_replica(Session& session, const Server& server) {
  const std::string threads =
      "SELECT 1 FROM information_schema.processlist WHERE user = 'system user' AND command <> "
      "'Daemon'";
  if (!server.is_single_primary_group && !session.query(threads).empty()) return true;
  std::string status = "SHOW ALL SLAVES STATUS";
  if (!server.is_mariadb)
    status = server.version >= Version{8, 0, 22} ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS";
  return !query_if_allowed(session, status).value_or(std::vector<Row>{}).empty();
}

// Returns the table's engine if it has transactions and is not InnoDB, or else "".
std::string other_engine(Session& session, const Server& server, const TableName& table) {
  const std::vector<Row> rows = session.query(fmt::format(
      "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine) "
      "WHERE table_schema = {} AND table_name = {} AND transactions = 'YES' AND engine <> 'InnoDB'",
      dialect(server).text_literal(table.schema), dialect(server).text_literal(table.name)));
  return rows.empty() ? "" : cell(rows[0], 0);
}

}  // namespace

std::string late_commit_risk(Session& session, const Server& server, const TableName* table) {
  if (server.is_read_only)
    return "the source is read-only, as a replica is, and cannot see a primary's open transactions";
  // innodb_cmp needs the same privilege as innodb_trx, each use of which delays its refresh.
  if (!query_if_allowed(session, "SELECT COUNT(*) FROM information_schema.innodb_cmp"))
    return "this user cannot see open transactions (GRANT PROCESS ON *.* shows them)";
  if (is_replica(session, server))
    return "the source is a replica, which cannot see the primary's open transactions";
  const std::string engine = table != nullptr ? other_engine(session, server, *table) : "";
  return engine.empty() ? "" : fmt::format("{} does not show its open transactions", engine);
}

std::vector<OpenTransaction> open_transactions(Session& session,
                                               const std::set<std::int64_t>& own) {
  try {
    // Ask this first, so that a statement that gets its locks meanwhile is in one of the lists.
    const std::vector<OpenTransaction> waiting = waiting_for_tables(session);
    for (LockWait wait(session.context());;) {
      if (auto open = ask_once(session, own)) {
        open->insert(open->end(), waiting.begin(), waiting.end());
        return *open;
      }
      wait.pause(
          [] { return "other sessions keep MySQL from refreshing its list of transactions"; });
      session.context().cancel.sleep(std::chrono::milliseconds(100 + std::random_device()() % 200));
    }
  } catch (const ServerError& error) {
    if (error.code() != ER_SPECIFIC_ACCESS_DENIED_ERROR) throw;
    session.execute("ROLLBACK");
    return {};
  }
}

}  // namespace floodmark::mysql
