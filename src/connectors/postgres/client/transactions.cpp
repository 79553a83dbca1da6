#include "connectors/postgres/client/transactions.h"

#include "base/failure.h"
#include "base/lock_wait.h"
#include "connectors/postgres/client/catalog.h"

namespace floodmark::postgres {
namespace {

std::string lock_number(const TableName& table) {
  return fmt::format("(hashtext({}) | 1)", dialect().text_literal(to_string(table)));
}

std::string demand(Completeness completeness) {
  return completeness == Completeness::kEveryRow ? "SET LOCAL row_security = off" : "";
}

std::string script(Names statements) {
  std::erase(statements, "");
  return join(statements, "; ");
}

// A backslash outside a transaction would get one of its own, which BEGIN could not keep open.
void begin_with(Queries& session, const std::string& begin, const std::string& rest) {
  if (!contains(rest, "\\")) return session.perform(script({begin, rest}));
  session.perform(begin);
  session.perform(rest);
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

std::string shared_lock(LockId lock_id) {
  return fmt::format("SELECT pg_advisory_xact_lock_shared({}, {})", kLockClass, lock_id);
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
  // The default cost of an index makes a merge of 1% scan the whole table, which is slower. A
  // foreign key between the tables may hold only once all of them are loaded.
  const std::string begin =
      script({"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL random_page_cost = 1.1; SET LOCAL "
              "jit = off",
              tables.size() > 1 ? "SET CONSTRAINTS ALL DEFERRED" : "", shared_lock(lock_id)});
  if (tables.empty()) return session.perform(begin);
  Names locks;
  for (const TableName& table : tables)
    locks.push_back(fmt::format("({}, {})", locks.size(), lock_number(table)));
  const std::string first_busy = fmt::format(
      "SELECT place FROM (VALUES {}) AS wanted(place, number) WHERE NOT "
      "pg_try_advisory_xact_lock({}, number) LIMIT 1",
      join(locks), kLockClass);
  for (LockWait wait(session.context());;) {
    const auto busy = session.query_all({begin, {first_busy}, {}, false}).at(0);
    if (busy.empty()) return;
    session.perform("ROLLBACK");
    wait.pause([&] { return describe_lock(session, tables.at(std::stoul(cell(busy[0], 0)))); });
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
      "SELECT 1 FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p') AND "
      "has_table_privilege(oid, 'SELECT') AND oid = ";
  const bool lockable = table != nullptr && !session.query(is_lockable + oid_of(*table)).empty();
  if (lockable) {
    begin_with(session, "BEGIN ISOLATION LEVEL REPEATABLE READ",
               script({demand(completeness), read_lock(*table), shared_lock(kReader)}));
  } else {
    begin_with(session, "BEGIN ISOLATION LEVEL READ COMMITTED", demand(completeness));
    session.perform("EXPLAIN " + select);
    session.perform(shared_lock(kReader));
  }
  return {lockable ? std::optional(*table) : std::nullopt, completeness};
}

void require(Queries& session, Completeness completeness) {
  if (const std::string sql = demand(completeness); !sql.empty()) session.perform(sql);
}

// Under READ COMMITTED the export takes a snapshot of its own, which is after all the locks.
void begin_holding(Queries& session) {
  begin_with(session, "BEGIN ISOLATION LEVEL READ COMMITTED", shared_lock(kReader));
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
bool has_read_a_newer_table(Queries& session, const std::string& then) {
  const std::string newer =
      "SELECT FROM pg_catalog.pg_locks l, pg_identify_object('pg_catalog.pg_class'::regclass, "
      "relation, 0) present WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= "
      "16384 AND present.type IN ('table', 'materialized view') AND NOT COALESCE((SELECT "
      "quote_ident(nspname) = present.schema AND relfilenode = "
      "COALESCE(pg_relation_filenode(c.oid), 0) FROM pg_catalog.pg_class c JOIN "
      "pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation), false)";
  return !session.query_all({.queries = {newer}, .after = then}).at(0).empty();
}

std::string export_snapshot(Queries& session) {
  return session.scalar("SELECT pg_export_snapshot()");
}

void join_snapshot(Queries& other, const std::string& snapshot, const SnapshotTerms& terms) {
  // Queuing behind a statement that waits for the exporter would be an undetected deadlock.
  begin_with(
      other, "BEGIN ISOLATION LEVEL REPEATABLE READ",
      script({"SET TRANSACTION SNAPSHOT " + dialect().text_literal(snapshot),
              demand(terms.completeness), terms.table ? read_lock(*terms.table) + " NOWAIT" : "",
              shared_lock(kReader)}));
}

}  // namespace floodmark::postgres
