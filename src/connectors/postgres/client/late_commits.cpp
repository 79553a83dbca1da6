#include "connectors/postgres/client/late_commits.h"

#include "base/failure.h"
#include "data/number_text.h"

namespace floodmark::postgres {
namespace {

constexpr std::chrono::milliseconds kMaxWait{200};
constexpr std::chrono::milliseconds kRetryEvery{10};

// pg_locks shows a transaction to any role from its first moment, with or without an xid. This
// leaves out floodmark's reads and this run's load.
constexpr std::string_view kOpenIds =
    "WITH locks AS MATERIALIZED (SELECT * FROM pg_locks) SELECT virtualxid FROM locks JOIN "
    "pg_stat_activity USING (pid) WHERE locktype = 'virtualxid' AND virtualxid = "
    "virtualtransaction AND datname = current_database() AND usesysid IS NOT NULL AND pid <> "
    "pg_backend_pid() AND virtualtransaction NOT IN (SELECT virtualtransaction FROM locks WHERE "
    "locktype = 'advisory' AND classid = {} AND objsubid = 2 AND objid IN ({}, {}))";

struct OpenIds {
  std::vector<Row> running;
  std::vector<Row> prepared;
};

// The prepared ones are asked for last, since a transaction leaves the others when it is prepared.
OpenIds open_ids(Queries& session, LockId own_load) {
  auto rows = session.query_all(
      {.queries = {fmt::format(kOpenIds, kLockClass, kReader, own_load),
                   "SELECT transaction FROM pg_prepared_xacts WHERE database = current_database()"},
       .is_repeated = false});
  return {std::move(rows.at(0)), std::move(rows.at(1))};
}

// Planning a read locks every table under it, through views, partitions and subqueries.
std::string risk_in_tables(Queries& session, const std::string& select, const Cursor& cursor) {
  const std::string is_cursor =
      fmt::format("lower(attname) = lower({})",
                  dialect().text_literal(replace_all(cursor.expression, "\"", "")));
  // The column uses a sequence through its default or as its identity. A cursor that is not a
  // column of these tables may be computed from any column.
  const std::string has_cached_sequence = fmt::format(
      "EXISTS (SELECT FROM pg_catalog.pg_attribute a LEFT JOIN pg_catalog.pg_attrdef f ON "
      "(adrelid, adnum) = (attrelid, attnum), pg_catalog.pg_sequence, pg_catalog.pg_depend d WHERE "
      "attrelid = c.oid AND ({0} OR NOT EXISTS (SELECT FROM used u JOIN pg_catalog.pg_attribute ON "
      "attrelid = u.oid WHERE u.relkind IN ('r', 'p') AND {0})) AND seqcache > 1 AND ((d.objid, "
      "d.refobjid) = (f.oid, seqrelid) OR (d.objid, d.refobjid, d.refobjsubid) = (seqrelid, "
      "attrelid, attnum)))",
      is_cursor);
  std::vector<Row> rows;
  session.transact([&] {
    session.perform("EXPLAIN " + select);
    rows = session.query(
        fmt::format("WITH used AS (SELECT oid, relkind FROM pg_catalog.pg_class WHERE oid >= 16384 "
                    "AND oid IN (SELECT relation FROM pg_catalog.pg_locks WHERE pid = "
                    "pg_backend_pid())) SELECT c.oid::regclass, relkind, c.oid IN (SELECT srrelid "
                    "FROM pg_catalog.pg_subscription_rel), {} FROM used c ORDER BY 1",
                    has_cached_sequence));
  });
  for (const Row& row : rows) {
    const std::string table = cell(row, 0);
    if (cell(row, 1) == "f")
      return table + " is a foreign table, whose server's open transactions cannot be seen";
    if (cell(row, 1) == "m")
      return table + " is a materialized view, whose next refresh may bring older rows";
    if (cell(row, 2) == "t")
      return table + " is a logical replica, which cannot see the publisher's open transactions";
    if (cell(row, 3) == "t" && cursor.kind == ValueKind::kInteger)
      return "the cursor's sequence has CACHE above 1, so sessions use its values out of order";
  }
  return "";
}

}  // namespace

std::vector<OpenTransaction> open_transactions(Queries& session, LockId own_load) {
  OpenIds latest = open_ids(session, own_load);
  std::vector<Row> open = latest.running;
  for (const auto deadline = std::chrono::steady_clock::now() + kMaxWait;
       !open.empty() && std::chrono::steady_clock::now() < deadline;) {
    session.context().cancel.sleep(kRetryEvery);
    latest = open_ids(session, own_load);
    std::erase_if(open, [&](const Row& id) { return std::ranges::count(latest.running, id) == 0; });
  }
  std::vector<OpenTransaction> found;
  found.reserve(open.size() + latest.prepared.size());
  for (const Row& id : open) found.push_back({cell(id, 0)});
  for (const Row& id : latest.prepared) found.push_back({"prepared " + cell(id, 0), true});
  return found;
}

ServerClock clock(Queries& session) {
  std::string& zone = session.default_zone();
  if (zone.empty())
    zone = session.scalar("SELECT reset_val FROM pg_catalog.pg_settings WHERE name = 'TimeZone'");
  const auto rows = session.query_prepared(
      "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint, extract(epoch FROM "
      "timezone($1, now()) - timezone('UTC', now()))::bigint",
      {zone});
  return {parse_integer(cell(rows.at(0), 0)), parse_integer(cell(rows[0], 1))};
}

std::string late_commit_risk(Queries& session, const std::string& select, const Cursor& cursor) {
  // Most databases have none of these risks, and then one query is enough.
  const auto rows = session.query_prepared(
      "SELECT pg_is_in_recovery(), EXISTS (SELECT FROM pg_catalog.pg_subscription_rel) OR EXISTS "
      "(SELECT FROM pg_catalog.pg_class WHERE relkind IN ('f', 'm')) OR EXISTS (SELECT FROM "
      "pg_catalog.pg_sequence WHERE seqcache > 1)",
      {});
  if (cell(rows.at(0), 0) == "t")
    return "the source is a standby, which cannot see the primary's open transactions";
  return cell(rows[0], 1) == "t" ? risk_in_tables(session, select, cursor) : "";
}

}  // namespace floodmark::postgres
