#include "connectors/clickhouse/pending.h"

#include "connectors/clickhouse/dialect.h"
#include "core/failure.h"

namespace floodmark::clickhouse {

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
    session.execute(session.inspect(target) ? fmt::format("EXCHANGE TABLES {} AND {}", fresh, table)
                                            : fmt::format("RENAME TABLE {} TO {}", fresh, table));
    return;
  }
  const std::string columns = dialect().quote_all(pending.columns);
  std::string rows = fmt::format("SELECT {} FROM {}", columns, fresh);
  if (!pending.match.empty()) {
    const std::string gone = dialect().table(pending.table(target, "gone"));
    if (again || session.count("SELECT count() FROM " + gone) > 0)
      session.execute(fmt::format("ALTER TABLE {} DELETE WHERE {}{}", table,
                                  is_among(pending.match, gone),
                                  again ? " OR " + is_among(pending.match, fresh) : ""));
  } else if (again && session.count("SELECT count() FROM " + table) != pending.rows_before) {
    rows = lacking(pending.columns, pending.columns, fresh, table);
  }
  session.execute(fmt::format("INSERT INTO {} ({}) {}", table, columns, rows));
}

}  // namespace floodmark::clickhouse
