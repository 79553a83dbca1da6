#include "connectors/postgres/client/transactions.h"

#include "base/failure.h"
#include "base/lock_wait.h"
#include "connectors/postgres/client/catalog.h"

namespace floodmark::postgres {
namespace {

std::string lock_number(const TableName& table) {
  return fmt::format("(hashtext({}) | 1)", dialect().text_literal(to_string(table)));
}

bool ask(Queries& session, const std::string& condition) {
  return session.scalar("SELECT " + condition) == "t";
}

std::string read_lock(const TableName& table) {
  return fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE", dialect().table(table));
}

std::string describe_lock(Queries& session, const TableName& table) {
  const auto rows = session.query(
      fmt::format("SELECT concat('session ', l.pid, ' of user ', usename, ' from ' || "
                  "host(client_addr), ', since ' || date_trunc('second', xact_start)) FROM "
                  "pg_locks l JOIN pg_stat_activity a USING (pid) WHERE locktype = 'advisory' AND "
                  "granted AND classid = {} AND objid = {}::oid AND datname = current_database()",
                  kLockClass, lock_number(table)));
  return fmt::format("table {} is being loaded by another run ({})", to_string(table),
                     rows.empty() ? "which has just ended" : cell(rows[0], 0));
}

void take_shared_lock(Queries& session, LockId lock_id) {
  session.perform(fmt::format("SELECT pg_advisory_xact_lock_shared({}, {})", kLockClass, lock_id));
}

}  // namespace

LockId lock_id_of(const OwnLoads& loads) { return static_cast<LockId>(loads.id() >> 2 << 1); }

std::string shared_text(const std::string& snapshot, const std::optional<TableName>& table) {
  return table ? snapshot + " " + to_string(*table) : snapshot;
}

std::pair<std::string, SnapshotTerms> parse_shared(const std::string& text) {
  const auto space = text.find(' ');
  if (space == std::string::npos) return {text, {}};
  return {text.substr(0, space), {TableName::parse(text.substr(space + 1))}};
}

void begin_load(Queries& session, const std::vector<TableName>& tables, LockId lock_id) {
  for (LockWait wait(session.context());;) {
    // The default cost of an index makes a merge of 1% scan the whole table, which is slower.
    session.perform(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL random_page_cost = 1.1; SET LOCAL jit = "
        "off");
    const auto busy = std::ranges::find_if_not(tables, [&session](const TableName& table) {
      return ask(session,
                 fmt::format("pg_try_advisory_xact_lock({}, {})", kLockClass, lock_number(table)));
    });
    // A foreign key between the tables may hold only once all of them are loaded.
    if (tables.size() > 1) session.perform("SET CONSTRAINTS ALL DEFERRED");
    if (busy == tables.end()) return take_shared_lock(session, lock_id);
    session.perform("ROLLBACK");
    wait.pause([&] { return describe_lock(session, *busy); });
  }
}

void lock_name(Queries& session, const TableName& table) {
  session.perform(
      fmt::format("SELECT pg_advisory_xact_lock({}, {})", kLockClass, lock_number(table)));
}

void create_schema(Queries& session, const std::string& schema) {
  lock_name(session, {schema, ""});
  session.perform("CREATE SCHEMA IF NOT EXISTS " + dialect().quote(schema));
}

// A table that is rewritten after a snapshot is taken reads as empty in it, so locks come first.
// What LOCK TABLE cannot name is locked by planning the read, and each statement then takes its own
// snapshot, after those locks.
SnapshotTerms begin_snapshot(Queries& session, const TableName* table, const std::string& select,
                             Completeness completeness) {
  const std::string is_lockable =
      "EXISTS (SELECT FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p') AND "
      "has_table_privilege(oid, 'SELECT') AND oid = ";
  const bool lockable = table != nullptr && ask(session, is_lockable + oid_of(*table) + ")");
  session.perform(
      fmt::format("BEGIN ISOLATION LEVEL {}", lockable ? "REPEATABLE READ" : "READ COMMITTED"));
  require(session, completeness);
  session.perform(lockable ? read_lock(*table) : "EXPLAIN " + select);
  take_shared_lock(session, kReader);
  return {lockable ? std::optional(*table) : std::nullopt, completeness};
}

void require(Queries& session, Completeness completeness) {
  if (completeness == Completeness::kEveryRow) session.perform("SET LOCAL row_security = off");
}

// Under READ COMMITTED the export takes a snapshot of its own, which is after all the locks.
void begin_holding(Queries& session) {
  session.perform("BEGIN ISOLATION LEVEL READ COMMITTED");
  take_shared_lock(session, kReader);
}

bool lock_for_reading(Queries& session, const TableName* table, const std::string& select) {
  const auto attempt = [&session](const std::string& sql) {
    try {
      session.perform(fmt::format("SAVEPOINT one; {}; RELEASE one", sql));
    } catch (const Error&) {
      session.perform("ROLLBACK TO one; RELEASE one");
      throw;
    }
  };
  try {
    if (table != nullptr) {
      attempt(read_lock(*table));
      return true;
    }
  } catch (const Error& error) {
    // A materialized view, or a table with only some columns granted, cannot be locked by name.
    if (error.kind() != ErrorKind::kSource) throw;
  }
  attempt("EXPLAIN " + select);
  return false;
}

// Catalog tables show the snapshot, while catalog functions show the present. The schema is
// compared too, since renaming it takes no lock on its tables.
bool has_read_a_newer_table(Queries& session) {
  const auto newer = session.query_prepared(
      "SELECT FROM pg_catalog.pg_locks l, pg_identify_object('pg_catalog.pg_class'::regclass, "
      "relation, 0) present WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= "
      "16384 AND present.type IN ('table', 'materialized view') AND NOT COALESCE((SELECT "
      "quote_ident(nspname) = present.schema AND relfilenode = "
      "COALESCE(pg_relation_filenode(c.oid), 0) FROM pg_catalog.pg_class c JOIN "
      "pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation), false)",
      {});
  return !newer.empty();
}

std::string export_snapshot(Queries& session) {
  return session.scalar("SELECT pg_export_snapshot()");
}

void join_snapshot(Queries& other, const std::string& snapshot, const SnapshotTerms& terms) {
  other.perform("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT " +
                dialect().text_literal(snapshot));
  require(other, terms.completeness);
  // Queuing behind a statement that waits for the exporter would be an undetected deadlock.
  if (terms.table) other.perform(read_lock(*terms.table) + " NOWAIT");
  take_shared_lock(other, kReader);
}

}  // namespace floodmark::postgres
