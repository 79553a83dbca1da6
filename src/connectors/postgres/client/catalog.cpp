#include "connectors/postgres/client/catalog.h"

#include "base/failure.h"
#include "connectors/postgres/client/type_catalog.h"
#include "data/number_text.h"

namespace floodmark::postgres {
namespace {

constexpr std::string_view kRelations =
    "pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE "
    "c.relkind IN ('r', 'p', 'v', 'm', 'f')";

std::string text(std::string_view value) { return dialect().text_literal(value); }

// A column's id includes its sequence's file, which changes on a restart but not a table rewrite.
// A sequence that a domain names, or a default as text, has no dependency to be found by.
constexpr std::string_view kColumnFacts = R"sql(
SELECT attname, atttypid, atttypmod, attnotnull AND NOT atthasdef AND attidentity = '',
  attgenerated <> '', NOT collisdeterministic,
  (SELECT MIN(ev_class::regclass::text) FROM pg_catalog.pg_depend JOIN pg_catalog.pg_rewrite r ON r.oid = objid
    WHERE classid = 'pg_rewrite'::regclass AND refobjid = attrelid AND refobjsubid = attnum),
  concat_ws('.', attrelid, attnum, (SELECT MAX(relfilenode) FROM pg_catalog.pg_depend
    JOIN pg_catalog.pg_class s ON s.oid = objid AND relkind = 'S' WHERE classid = 'pg_class'::regclass
    AND refclassid = classid AND refobjid = attrelid AND refobjsubid = attnum)),
  attnotnull,
  CASE WHEN attidentity <> '' THEN pg_get_serial_sequence(attrelid::regclass::text, attname)
    WHEN counter IS NOT NULL THEN COALESCE(
      (SELECT MIN(refobjid::regclass::text) FROM pg_catalog.pg_depend JOIN pg_catalog.pg_sequence ON seqrelid = refobjid
        WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass),
      (SELECT MIN(s.oid::regclass::text) FROM pg_catalog.pg_class s WHERE relkind = 'S' AND replace(counter, '''''', '''')
        IN (s.oid::regclass::text, relnamespace::regnamespace || '.' || quote_ident(relname)))) END
FROM pg_catalog.pg_attribute LEFT JOIN pg_catalog.pg_collation o ON o.oid = attcollation
LEFT JOIN pg_catalog.pg_attrdef d ON adrelid = attrelid AND adnum = attnum,
substring(COALESCE(pg_get_expr(adbin, adrelid), (SELECT pg_get_expr(typdefaultbin, 0) FROM pg_catalog.pg_type t WHERE t.oid = atttypid)),
  '^[(]*nextval[(]+''((?:[^'']|'''')*)''[a-z:)]*(?!.)') AS counter
WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped ORDER BY attnum)sql";

// In a table with child tables, a BEFORE INSERT trigger may reroute rows as a rule does.
constexpr std::string_view kTableFacts = R"sql(
SELECT oid, relkind IN ('v', 'm'), relhasrules OR relkind = 'r' AND relhassubclass
    AND EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = t.oid AND tgtype & 7 = 7),
  relkind = 'r' AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = t.oid)
FROM pg_catalog.pg_class t WHERE oid = {0})sql";

// A foreign key may point at one partition, which a delete from the whole table also reaches. One
// that a partition has counts as its whole table's.
constexpr std::string_view kConstraintFacts = R"sql(
SELECT c.oid, contype = 'p', a.attname, nspname, relname, confdeltype IN ('c', 'n', 'd'),
  confupdtype IN ('c', 'n', 'd'), own.attname
FROM pg_catalog.pg_constraint c, unnest(COALESCE(confkey, conkey)) WITH ORDINALITY AS k(number, place),
  pg_catalog.pg_attribute a, pg_catalog.pg_attribute own, pg_catalog.pg_class r, pg_catalog.pg_namespace n
WHERE a.attnum = number AND a.attrelid = COALESCE(NULLIF(confrelid, 0), conrelid)
  AND own.attrelid = conrelid AND own.attnum = conkey[place]
  AND r.oid = COALESCE(pg_partition_root(conrelid)::oid, conrelid) AND n.oid = relnamespace
  AND (contype = 'p' AND conrelid = {0} OR contype = 'f' AND (confrelid = {0}
    OR confrelid IN (SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = {0})))
ORDER BY 1, place)sql";

void add_columns(Queries& session, const std::vector<Row>& rows, const std::vector<Row>& facts,
                 TableInfo& table) {
  Names ids;
  for (const Row& row : rows) {
    ids.push_back(fmt::format("{}, {}", cell(row, 1), cell(row, 2)));
    table.columns.push_back({.name = cell(row, 0),
                             .required = cell(row, 3) == "t",
                             .generated = cell(row, 4) == "t",
                             .dependent_view = cell(row, 6),
                             .default_sql = "DEFAULT",
                             .id = table.is_view ? "" : cell(row, 7),
                             .not_null = cell(row, 8) == "t",
                             .sequence = cell(row, 9)});
    table.has_collations = table.has_collations || cell(row, 5) == "t";
  }
  const std::vector<Type> types = types_of(session, ids, facts);
  for (std::size_t i = 0; i < types.size(); ++i) {
    // A numeric with a negative scale would round what a decimal of its size holds.
    const bool rounds = contains(types[i].native.name, ",-");
    table.columns.at(i).type = rounds ? Type{.kind = kOther, .native = types[i].native} : types[i];
  }
}

void add_constraints(const std::vector<Row>& rows, TableInfo& table) {
  std::string previous;
  for (const Row& row : rows) {
    if (cell(row, 1) == "t") {
      table.key.push_back(cell(row, 2));
      continue;
    }
    if (std::exchange(previous, cell(row, 0)) != cell(row, 0))
      table.references.push_back({.from = {cell(row, 3), cell(row, 4)},
                                  .follows_deletes = cell(row, 5) == "t",
                                  .follows_updates = cell(row, 6) == "t"});
    table.references.back().columns.push_back(cell(row, 2));
    table.references.back().from_columns.push_back(cell(row, 7));
  }
}

}  // namespace

std::string numbered_tables(const std::vector<TableName>& tables) {
  Names rows;
  for (const TableName& table : tables)
    rows.push_back(fmt::format("({}, {}, {})", rows.size(), text(table.schema), text(table.name)));
  return fmt::format(
      "SELECT place, c.oid FROM (VALUES {}) AS given(place, schema, name), {} AND nspname = "
      "schema::name AND "
      "relname = name::name",
      join(rows), kRelations);
}

std::string oid_of(const TableName& table) {
  return fmt::format("(SELECT c.oid FROM {} AND nspname = {} AND relname = {})", kRelations,
                     text(table.schema), text(table.name));
}

Schema columns_of(Queries& session, const Result& description) {
  const PGresult* result = description.get();
  Names ids;
  for (int i = 0; i < PQnfields(result); ++i)
    ids.push_back(fmt::format("{}, {}", PQftype(result, i), PQfmod(result, i)));
  Schema columns;
  for (const Type& type : types_of(session, ids))
    columns.push_back({PQfname(result, static_cast<int>(columns.size())), type});
  return columns;
}

TableName resolve(Queries& session, const TableName& name) {
  if (!name.schema.empty()) return name;
  const std::string schema = session.scalar(fmt::format(
      "SELECT COALESCE((SELECT nspname FROM {} AND relname = {} AND relpersistence <> 't' AND "
      "nspname = ANY(current_schemas(true)) ORDER BY array_position(current_schemas(true), "
      "nspname) LIMIT 1), current_schema(), 'public')",
      kRelations, text(name.name)));
  return {schema, name.name};
}

std::optional<TableInfo> inspect(Queries& session, const TableName& table) {
  const std::string oid =
      fmt::format("(SELECT c.oid FROM {} AND nspname = $1 AND relname = $2)", kRelations);
  Names queries = {fmt::format(kTableFacts, oid), fmt::format(kColumnFacts, oid),
                   fmt::format(kConstraintFacts, oid)};
  if (session.known_types().empty())
    queries.push_back(
        type_facts("SELECT atttypid, atttypmod FROM pg_catalog.pg_attribute WHERE attnum > 0 AND "
                   "NOT attisdropped AND attrelid = " +
                   oid));
  auto answers = session.query_all({.queries = queries, .values = {table.schema, table.name}});
  answers.resize(4);
  const std::vector<Row>& rows = answers[0];
  if (rows.empty()) return std::nullopt;
  TableInfo info{.is_view = cell(rows[0], 1) == "t",
                 .has_children = cell(rows[0], 3) == "t",
                 .has_rules = cell(rows[0], 2) == "t",
                 .identity = cell(rows[0], 0)};
  add_columns(session, answers[1], answers[3], info);
  add_constraints(answers[2], info);
  return info;
}

std::vector<TableLink> links(Queries& session) {
  std::vector<TableLink> found;
  for (const Row& row : session.query(
           "SELECT DISTINCT cn.nspname, c.relname, pn.nspname, p.relname FROM "
           "pg_catalog.pg_constraint JOIN pg_catalog.pg_class c ON c.oid = "
           "COALESCE(pg_partition_root(conrelid)::oid, conrelid) JOIN pg_catalog.pg_namespace cn "
           "ON "
           "cn.oid = c.relnamespace JOIN pg_catalog.pg_class p ON p.oid = "
           "COALESCE(pg_partition_root(confrelid)::oid, confrelid) JOIN pg_catalog.pg_namespace pn "
           "ON pn.oid = p.relnamespace WHERE contype = 'f'"))
    found.push_back({{cell(row, 0), cell(row, 1)}, {cell(row, 2), cell(row, 3)}});
  return found;
}

bool has_schema(Queries& session, const std::string& schema) {
  return !session.query("SELECT FROM pg_catalog.pg_namespace WHERE nspname = " + text(schema))
              .empty();
}

Names page_ranges(Queries& session, const TableName& table) {
  constexpr std::int64_t kPages = 512;
  constexpr std::int64_t kFewestRanges = 4;
  const auto rows = session.query(
      fmt::format("SELECT pg_relation_size(c.oid) / current_setting('block_size')::int FROM "
                  "pg_catalog.pg_class c JOIN pg_catalog.pg_am a ON a.oid = relam WHERE relkind = "
                  "'r' AND amname = 'heap' AND NOT relhassubclass AND has_table_privilege(c.oid, "
                  "'SELECT') AND current_setting('enable_tidscan')::bool AND c.oid = {}",
                  oid_of(table)));
  const std::int64_t count = rows.empty() ? 0 : parse_integer(cell(rows[0], 0)) / kPages;
  Names ranges;
  for (std::int64_t i = 0; count >= kFewestRanges && i < count; ++i) {
    ranges.push_back(
        all_of({fmt::format("ctid >= '({},0)'", i * kPages),
                i + 1 < count ? fmt::format("ctid < '({},0)'", (i + 1) * kPages) : ""}));
  }
  return ranges;
}

// A child table in a schema that the role may not use is listed as a view, so that no pattern
// selects it. Its rows still come through its parent.
std::vector<ListedTable> list_tables(Queries& session) {
  std::vector<ListedTable> tables = listed_tables(session.query(
      fmt::format("SELECT nspname, relname, CASE WHEN relispartition THEN 2 WHEN relkind IN ('r', "
                  "'p') AND {1} THEN 0 ELSE 1 END, (nspname = current_schema())::int FROM {0} AND "
                  "nspname !~ '^pg_' AND nspname <> 'information_schema' AND ({1} OR c.oid IN "
                  "(SELECT inhrelid FROM pg_catalog.pg_inherits)) ORDER BY 1, 2",
                  kRelations, "has_schema_privilege(n.oid, 'USAGE')")));
  std::map<std::string, std::vector<TableName>> parents;
  for (const Row& row : session.query(
           fmt::format("WITH named AS (SELECT c.oid, nspname, relname FROM {}) SELECT c.nspname, "
                       "c.relname, p.nspname, p.relname FROM pg_catalog.pg_inherits JOIN named c "
                       "ON c.oid = inhrelid JOIN named p ON p.oid = inhparent",
                       kRelations)))
    parents[to_string(TableName{cell(row, 0), cell(row, 1)})].push_back(
        {cell(row, 2), cell(row, 3)});
  for (ListedTable& table : tables) table.parents = parents[to_string(table.name)];
  return tables;
}

// A table that has not been analysed yet has only the statistics of its writes.
TableFacts facts(Queries& session, const TableName& table) {
  Names indexed;
  for (const Row& row : session.query(
           "SELECT attname FROM pg_catalog.pg_index JOIN pg_catalog.pg_attribute ON (attrelid, "
           "attnum) = (indrelid, indkey[0]) WHERE indisvalid AND indpred IS NULL AND indrelid = " +
           oid_of(table)))
    indexed.push_back(cell(row, 0));
  const auto sizes = session.query(fmt::format(
      "SELECT sum(CASE WHEN reltuples > 0 THEN reltuples::bigint ELSE pg_stat_get_live_tuples(oid) "
      "END), sum(pg_table_size(oid)) FROM pg_catalog.pg_class WHERE relkind IN ('r', 'm') AND oid "
      "IN (SELECT {0} UNION SELECT relid FROM pg_partition_tree({0}))",
      oid_of(table)));
  return facts_in(sizes.at(0), indexed);
}

std::optional<std::int64_t> estimate_rows(Queries& session, const std::string& select) {
  constexpr std::string_view kLabel = " rows=";
  const std::string line = session.scalar("EXPLAIN " + select);
  const auto at = line.rfind(kLabel);
  return at == std::string::npos
             ? std::nullopt
             : try_parse_integer(split(line.substr(at + kLabel.size()), ' ').at(0));
}

}  // namespace floodmark::postgres
