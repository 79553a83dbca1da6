#include "connectors/postgres/client/upkeep.h"

#include "base/failure.h"
#include "connectors/postgres/client/catalog.h"
#include "data/number_text.h"

namespace floodmark::postgres {

// The server checks foreign keys when a statement ends, so these become one. It runs each part when
// its count is first needed.
std::vector<std::int64_t> execute_in_circle(Queries& session, const Names& statements) {
  Names parts;
  Names counts;
  for (const std::string& sql : statements) {
    counts.push_back(fmt::format("(SELECT COUNT(*) FROM _floodmark_{})", parts.size()));
    parts.push_back(fmt::format("_floodmark_{} AS ({} RETURNING 1)", parts.size(), sql));
  }
  std::vector<std::int64_t> rows;
  for (const Row& row :
       session.query(fmt::format("WITH {} SELECT unnest(ARRAY[{}])", join(parts), join(counts))))
    rows.push_back(parse_integer(cell(row, 0)));
  return rows;
}

void advance_sequence(Queries& session, const StoredColumn& column, const std::string& rows) {
  if (!column.type.is_number()) return;
  const std::string sequence = dialect().text_literal(column.sequence);
  const Row facts = session
                        .query(fmt::format(
                            "SELECT has_sequence_privilege(seqrelid, 'SELECT') AND "
                            "has_sequence_privilege(seqrelid, 'UPDATE'), seqincrement > 0, seqmin, "
                            "seqmax FROM pg_catalog.pg_sequence WHERE seqrelid = {}::regclass",
                            sequence))
                        .at(0);
  if (cell(facts, 0) != "t") {
    return session.context().warn(fmt::format(
        "the next insert into column \"{0}\" may repeat a loaded value, since this role may not "
        "move the sequence {1}. Run: GRANT SELECT, UPDATE ON SEQUENCE {1} TO the role.",
        column.name, column.sequence));
  }
  const bool rises = cell(facts, 1) == "t";
  session.query(fmt::format(
      "SELECT setval({0}, edge::bigint) FROM (SELECT {1}({2}) AS edge FROM {3} WHERE {2} BETWEEN "
      "{4} AND {5}) loaded, {6} WHERE edge {7} last_value OR edge = last_value AND NOT is_called",
      sequence, rises ? "MAX" : "MIN", dialect().quote(column.name), rows, cell(facts, 2),
      cell(facts, 3), column.sequence, rises ? ">" : "<"));
}

// The server refuses to update or delete a published row that it could not name to a subscriber.
void allow_changes(Queries& session, const TableName& table) {
  for (const Row& row : session.query(fmt::format(
           "SELECT c.oid::regclass FROM pg_catalog.pg_class c WHERE relkind = 'r' AND c.oid IN "
           "(SELECT {0} UNION SELECT relid FROM pg_partition_tree({0})) AND relreplident IN ('d', "
           "'n') AND NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = c.oid AND "
           "indisprimary) AND EXISTS (SELECT FROM pg_catalog.pg_publication, "
           "pg_get_publication_tables(pubname::text) p WHERE (pubupdate OR pubdelete) AND (p.relid "
           "= "
           "c.oid OR p.relid IN (SELECT a.relid FROM pg_partition_ancestors(c.oid) a)))",
           oid_of(table))))
    session.perform(fmt::format("ALTER TABLE {} REPLICA IDENTITY FULL", cell(row, 0)));
}

}  // namespace floodmark::postgres
