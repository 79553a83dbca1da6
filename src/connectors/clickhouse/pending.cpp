#include "connectors/clickhouse/pending.h"

#include "base/failure.h"

namespace floodmark::clickhouse {
namespace {

void replace_partitions(Session& session, const std::string& table, const std::string& staged) {
  const Names filled = session.strings("SELECT DISTINCT _partition_id FROM " + staged);
  for (const std::string& id : filled)
    session.execute(
        fmt::format("ALTER TABLE {} REPLACE PARTITION ID {} FROM {}", table, text(id), staged));
  for (const std::string& id : session.strings("SELECT DISTINCT _partition_id FROM " + table)) {
    if (!contains(filled, id))
      session.execute(fmt::format("ALTER TABLE {} DROP PARTITION ID {}", table, text(id)));
  }
}

// Each replica runs a mutation separately, perhaps after the staging tables are gone. So the
// statement lists the rows, by a hash that no setting or time zone changes.
void delete_listed(Session& session, const std::string& table, const Names& match,
                   const std::string& rows) {
  constexpr std::size_t kMaxListed = 20'000;  // The statement must fit in Keeper's 1 MB.
  const std::string hash =
      fmt::format("hex(sipHash128(formatRow('RowBinary', {})))", dialect().quote_all(match));
  for (std::string last;;) {
    const Names hashes = session.strings(
        fmt::format("SELECT DISTINCT {0} FROM {1} WHERE {0} > '{2}' ORDER BY 1 LIMIT {3}", hash,
                    rows, last, kMaxListed));
    if (hashes.empty()) return;
    session.execute(
        fmt::format("ALTER TABLE {} DELETE WHERE {} IN ('{}')", table, hash, join(hashes, "','")));
    if (hashes.size() < kMaxListed) return;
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

std::string missing_rows(const Names& columns, const Names& identity, const std::string& rows,
                         const std::string& held) {
  return fmt::format(
      "SELECT {0} FROM (SELECT {0}, {1} AS _floodmark_print, row_number() OVER (PARTITION BY "
      "_floodmark_print) AS _floodmark_copy FROM {2}) AS r "
      "LEFT JOIN (SELECT {1} AS _floodmark_print, count() AS _floodmark_held FROM {3} WHERE "
      "_floodmark_print IN (SELECT {1} FROM {2}) GROUP BY _floodmark_print) AS h "
      "USING (_floodmark_print) WHERE _floodmark_copy > ifNull(_floodmark_held, 0)",
      dialect().quote_all(columns), fingerprint(identity), rows, held);
}

void PendingCommit::apply(Session& session, const TableName& target, bool again) const {
  const std::string into = dialect().table(target);
  const std::string staged = dialect().table(table(target, "new"));
  if (replaces) {
    if (!swaps_table(session.replication())) return replace_partitions(session, into, staged);
    session.execute(session.inspect(target) ? fmt::format("EXCHANGE TABLES {} AND {}", staged, into)
                                            : fmt::format("RENAME TABLE {} TO {}", staged, into));
    return;
  }
  const std::string names = dialect().quote_all(columns);
  std::string rows = fmt::format("SELECT {} FROM {}", names, staged);
  if (!match.empty()) {
    const std::string gone = dialect().table(table(target, "gone"));
    if (session.replication().kind != Replication::Kind::kNone) {
      const std::string both = fmt::format("(SELECT {0} FROM {1} UNION ALL SELECT {0} FROM {2})",
                                           dialect().quote_all(match), gone, staged);
      delete_listed(session, into, match, again ? both : gone);
    } else if (again || session.count("SELECT count() FROM " + gone) > 0) {
      session.execute(fmt::format("ALTER TABLE {} DELETE WHERE {}{}", into, is_among(match, gone),
                                  again ? " OR " + is_among(match, staged) : ""));
    }
  } else if (again && session.count("SELECT count() FROM " + into) != rows_before) {
    rows = missing_rows(columns, columns, staged, into);
  }
  session.execute(fmt::format("INSERT INTO {} ({}) {}", into, names, rows));
}

}  // namespace floodmark::clickhouse
