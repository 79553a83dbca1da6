#include "connectors/postgres/transactions.h"

#include <random>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "core/failure.h"
#include "core/lock_wait.h"

namespace floodmark::postgres {
namespace {

// The first key of all floodmark's advisory locks: "flod". Runs of every release must agree on it.
constexpr std::int32_t kLockClass = 0x666C6F64;
constexpr Badge kReader = 0;
constexpr std::chrono::milliseconds kPatience{200};
constexpr std::chrono::milliseconds kPollEvery{10};

std::string lock_number(const TableName& table) {
  return fmt::format("(hashtext({}) | 1)", dialect().text_literal(to_string(table)));
}

bool ask(Queries& session, const std::string& condition) {
  return cell(session.query("SELECT " + condition).at(0), 0) == "t";
}

std::string lock_situation(Queries& session, const TableName& table) {
  const auto rows = session.query(
      fmt::format("SELECT concat('session ', l.pid, ' of user ', usename, ' from ' || "
                  "host(client_addr), ', since ' || date_trunc('second', xact_start)) FROM "
                  "pg_locks l JOIN pg_stat_activity a USING (pid) WHERE locktype = 'advisory' AND "
                  "granted AND classid = {} AND objid = {}::oid AND datname = current_database()",
                  kLockClass, lock_number(table)));
  return fmt::format("table {} is being loaded by another run ({})", to_string(table),
                     rows.empty() ? "which has just ended" : cell(rows[0], 0));
}

// A transaction shows in pg_locks from its first moment, to any role, with or without an xid. Left
// out are floodmark's own reads, and this run's load.
Names open_transactions(Queries& session, Badge own_load) {
  Names ids;
  for (const Row& row : session.query(
           fmt::format("WITH locks AS MATERIALIZED (SELECT * FROM pg_locks) SELECT virtualxid FROM "
                       "locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'virtualxid' AND "
                       "virtualxid = virtualtransaction AND datname = current_database() AND "
                       "usesysid IS NOT NULL AND pid <> pg_backend_pid() AND virtualtransaction "
                       "NOT IN (SELECT virtualtransaction FROM locks WHERE locktype = 'advisory' "
                       "AND classid = {} AND objsubid = 2 AND objid IN ({}, {}))",
                       kLockClass, kReader, own_load))) {
    ids.push_back(cell(row, 0));
  }
  return ids;
}

void wear(Queries& session, Badge badge) {
  session.perform(fmt::format("SELECT pg_advisory_xact_lock_shared({}, {})", kLockClass, badge));
}

}  // namespace

Badge new_badge() { return static_cast<Badge>(std::random_device()() >> 2 << 1); }

void begin_load(Queries& session, const TableName& table, Badge badge) {
  for (LockWait wait(session.context());;) {
    // The default cost of an index makes a merge of 1% scan the whole table, which is slower.
    session.perform(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL random_page_cost = 1.1; SET LOCAL jit = "
        "off");
    if (ask(session,
            fmt::format("pg_try_advisory_xact_lock({}, {})", kLockClass, lock_number(table)))) {
      return wear(session, badge);
    }
    session.perform("ROLLBACK");
    wait.pause([&] { return lock_situation(session, table); });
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
  const bool lockable =
      table != nullptr && ask(session,
                              "EXISTS (SELECT FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p') "
                              "AND has_table_privilege(oid, 'SELECT') AND oid = " +
                                  oid_of(*table) + ")");
  session.perform(
      fmt::format("BEGIN ISOLATION LEVEL {}", lockable ? "REPEATABLE READ" : "READ COMMITTED"));
  if (completeness == Completeness::kEveryRow) session.perform("SET LOCAL row_security = off");
  session.perform(lockable
                      ? fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE", dialect().table(*table))
                      : "EXPLAIN " + select);
  wear(session, kReader);
  return {lockable ? std::optional(*table) : std::nullopt, completeness};
}

// Under READ COMMITTED the export takes a snapshot of its own, which is after all the locks.
void begin_holding(Queries& session) {
  session.perform("BEGIN ISOLATION LEVEL READ COMMITTED");
  wear(session, kReader);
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
      attempt(fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE", dialect().table(*table)));
      return true;
    }
  } catch (const Error& error) {
    // Else it may be a materialized view, or a table of which only some columns are granted.
    if (error.kind() != ErrorKind::kSource) throw;
  }
  attempt("EXPLAIN " + select);
  return false;
}

// The catalog's tables are read in the snapshot, and its functions tell the present. A schema is
// renamed with no lock on its tables.
bool has_read_a_newer_table(Queries& session) {
  return !session
              .query_often(
                  "SELECT FROM pg_catalog.pg_locks l, "
                  "pg_identify_object('pg_catalog.pg_class'::regclass, relation, 0) present "
                  "WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384 "
                  "AND present.type IN ('table', 'materialized view') "
                  "AND NOT COALESCE((SELECT quote_ident(nspname) = present.schema AND relfilenode "
                  "= COALESCE(pg_relation_filenode(c.oid), 0) "
                  "FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = "
                  "relnamespace WHERE c.oid = relation), false)",
                  {})
              .empty();
}

std::string export_snapshot(Queries& session) {
  return cell(session.query("SELECT pg_export_snapshot()").at(0), 0);
}

void join_snapshot(Queries& other, const std::string& snapshot, const SnapshotTerms& terms) {
  other.perform("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT " +
                dialect().text_literal(snapshot));
  if (terms.completeness == Completeness::kEveryRow) other.perform("SET LOCAL row_security = off");
  // Waiting behind a statement that waits for the exporter is a deadlock that the server cannot
  // see.
  if (terms.table)
    other.perform(
        fmt::format("LOCK TABLE {} IN ACCESS SHARE MODE NOWAIT", dialect().table(*terms.table)));
  wear(other, kReader);
}

std::vector<OpenWriter> open_writers(Queries& session, Badge own_load) {
  Names open = open_transactions(session, own_load);
  for (const auto deadline = std::chrono::steady_clock::now() + kPatience;
       !open.empty() && std::chrono::steady_clock::now() < deadline;) {
    session.context().cancel.sleep(kPollEvery);
    const Names still_open = open_transactions(session, own_load);
    std::erase_if(open, [&still_open](const std::string& id) { return !contains(still_open, id); });
  }
  std::vector<OpenWriter> writers;
  for (const std::string& id : open) writers.push_back({id});
  // Asked last, since a transaction leaves the list above when it is prepared.
  for (const Row& row : session.query(
           "SELECT transaction FROM pg_prepared_xacts WHERE database = current_database()")) {
    writers.push_back({"prepared " + cell(row, 0), true});
  }
  return writers;
}

std::string late_commit_risk(Queries& session, const TableName* table, const Cursor& cursor) {
  if (ask(session, "pg_is_in_recovery()"))
    return "the source is a standby, which cannot see the primary's open transactions";
  if (table == nullptr || cursor.kind != ValueKind::kInteger) return "";
  // The column's default refers to the sequence, or the sequence is the column's identity.
  const bool cached = ask(
      session,
      fmt::format("EXISTS (SELECT FROM pg_catalog.pg_attribute a LEFT JOIN pg_catalog.pg_attrdef f "
                  "ON (adrelid, adnum) = (attrelid, attnum), pg_catalog.pg_sequence, "
                  "pg_catalog.pg_depend d WHERE attrelid = {} AND attname = {} AND seqcache > 1 "
                  "AND ((d.objid, d.refobjid) = (f.oid, seqrelid) OR (d.objid, d.refobjid, "
                  "d.refobjsubid) = (seqrelid, attrelid, attnum)))",
                  oid_of(*table), dialect().text_literal(cursor.expression)));
  return cached ? "the cursor's sequence has CACHE above 1, so sessions use its values out of order"
                : "";
}

}  // namespace floodmark::postgres
