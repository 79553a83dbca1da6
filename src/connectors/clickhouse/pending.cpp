#include "connectors/clickhouse/pending.h"

#include "base/failure.h"
#include "connectors/clickhouse/dialect.h"

namespace floodmark::clickhouse {
namespace {

void replace_partitions(Session& session, const std::string& table, const std::string& fresh) {
  const Names filled = session.strings("SELECT DISTINCT _partition_id FROM " + fresh);
  for (const std::string& id : filled)
    session.execute(fmt::format("ALTER TABLE {} REPLACE PARTITION ID {} FROM {}", table,
                                dialect().text_literal(id), fresh));
  for (const std::string& id : session.strings("SELECT DISTINCT _partition_id FROM " + table)) {
    if (!contains(filled, id))
      session.execute(
          fmt::format("ALTER TABLE {} DROP PARTITION ID {}", table, dialect().text_literal(id)));
  }
}

// Each replica carries out a mutation by itself, perhaps long after the staging tables are gone. So
// the statement lists the rows, by a hash that no setting or time zone changes.
void delete_listed(Session& session, const std::string& table, const Names& match,
                   const std::string& rows) {
  constexpr std::size_t kMostListed = 20'000;  // The statement must fit in Keeper's 1 MB.
  const std::string hash =
      fmt::format("hex(sipHash128(formatRow('RowBinary', {})))", dialect().quote_all(match));
  for (std::string last;;) {
    const Names hashes = session.strings(
        fmt::format("SELECT DISTINCT {0} FROM {1} WHERE {0} > '{2}' ORDER BY 1 LIMIT {3}", hash,
                    rows, last, kMostListed));
    if (hashes.empty()) return;
    session.execute(
        fmt::format("ALTER TABLE {} DELETE WHERE {} IN ('{}')", table, hash, join(hashes, "','")));
    if (hashes.size() < kMostListed) return;
    last = hashes.back();
  }
}

}  // namespace

std::string fingerprint(const Names& columns) {
  return fmt::format("sipHash128(toString(tuple({})))", dialect().quote_all(columns));
}

// A plain IN can use the table's index, but never matches a NULL.
std::string is_among(const Names& columns, const std::string& rows) {
  Names nulls;
  for (const std::string& name : columns) nulls.push_back(dialect().quote(name) + " IS NULL");
  return fmt::format(
      "((NOT {2} AND ({0}) IN (SELECT {0} FROM {1})) OR ({2} AND {3} IN (SELECT {3} FROM {1} WHERE "
      "{2})))",
      dialect().quote_all(columns), rows, any_of(nulls), fingerprint(columns));
}

std::string lacking(const Names& columns, const Names& identity, const std::string& rows,
                    const std::string& held) {
  return fmt::format(
      "SELECT {0} FROM (SELECT {0}, {1} AS _floodmark_print, row_number() OVER (PARTITION BY "
      "_floodmark_print) AS _floodmark_copy FROM {2}) AS r "
      "LEFT JOIN (SELECT {1} AS _floodmark_print, count() AS _floodmark_held FROM {3} WHERE "
      "_floodmark_print IN (SELECT {1} FROM {2}) GROUP BY _floodmark_print) AS h "
      "USING (_floodmark_print) WHERE _floodmark_copy > ifNull(_floodmark_held, 0)",
      dialect().quote_all(columns), fingerprint(identity), rows, held);
}

void carry_out(Session& session, const TableName& target, const Pending& pending, bool again) {
  const std::string table = dialect().table(target);
  const std::string fresh = dialect().table(pending.table(target, "new"));
  if (pending.replaces) {
    if (!pending.swaps_table(session.replication()))
      return replace_partitions(session, table, fresh);
    session.execute(session.inspect(target) ? fmt::format("EXCHANGE TABLES {} AND {}", fresh, table)
                                            : fmt::format("RENAME TABLE {} TO {}", fresh, table));
    return;
  }
  const std::string columns = dialect().quote_all(pending.columns);
  std::string rows = fmt::format("SELECT {} FROM {}", columns, fresh);
  if (!pending.match.empty()) {
    const std::string gone = dialect().table(pending.table(target, "gone"));
    if (session.replication().kind != Replication::Kind::kNone) {
      const std::string both = fmt::format("(SELECT {0} FROM {1} UNION ALL SELECT {0} FROM {2})",
                                           dialect().quote_all(pending.match), gone, fresh);
      delete_listed(session, table, pending.match, again ? both : gone);
    } else if (again || session.count("SELECT count() FROM " + gone) > 0) {
      session.execute(fmt::format("ALTER TABLE {} DELETE WHERE {}{}", table,
                                  is_among(pending.match, gone),
                                  again ? " OR " + is_among(pending.match, fresh) : ""));
    }
  } else if (again && session.count("SELECT count() FROM " + table) != pending.rows_before) {
    rows = lacking(pending.columns, pending.columns, fresh, table);
  }
  session.execute(fmt::format("INSERT INTO {} ({}) {}", table, columns, rows));
}

}  // namespace floodmark::clickhouse
