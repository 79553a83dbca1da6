#include "connectors/postgres/capture/table_facts.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "connectors/postgres/client/catalog.h"

namespace floodmark::postgres {
namespace {

using Fact = nlohmann::json;

// `tree` has each table and its partitions. `types` has each type within a column's type.
constexpr std::string_view kRelated = R"(
tree(place, oid, is_root) AS (
  SELECT place, oid, true FROM wanted
  UNION ALL SELECT place, inhrelid, false FROM tree
  JOIN pg_catalog.pg_class p ON p.oid = tree.oid AND relkind = 'p'
  JOIN pg_catalog.pg_inherits ON inhparent = tree.oid),
columns AS MATERIALIZED (
  SELECT place, a.* FROM wanted, LATERAL (
    SELECT attrelid, attnum, attname, atttypid, atttypmod, attgenerated, atthasmissing, xmin AS version
    FROM pg_catalog.pg_attribute WHERE attrelid = wanted.oid AND attnum > 0 AND NOT attisdropped OFFSET 0) a),
types(top, oid) AS (
  SELECT DISTINCT atttypid, atttypid FROM columns
  UNION SELECT top, part FROM types JOIN pg_catalog.pg_type t USING (oid), LATERAL (
    SELECT typbasetype UNION ALL SELECT typelem
    UNION ALL SELECT rngsubtype FROM pg_catalog.pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
    UNION ALL SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = typrelid AND attnum > 0) p(part)
  WHERE part <> 0))";

// ATTACH PARTITION rewrites the catalog rows of a table's own columns, but not of its system
// columns.
constexpr std::string_view kTables = R"(
SELECT place, 1, json_build_object('id', c.oid::bigint, 'is_root', is_root, 'kind', relkind,
  'file', relfilenode::bigint, 'attributes', relnatts, 'identity', relreplident,
  'is_logged', relpersistence = 'p', 'owner', pg_get_userbyid(relowner),
  'is_heap', relkind = 'p' OR relkind = 'r' AND relam = 2,
  'is_owned', pg_has_role(relowner, 'USAGE'), 'may_select', has_table_privilege(c.oid, 'SELECT'),
  'has_row_security', relrowsecurity AND row_security_active(c.oid),
  'has_children', relkind = 'r' AND relhassubclass
    AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid),
  'has_triggers', relhasrules OR relhastriggers
    AND EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal),
  'link', CASE WHEN NOT is_root THEN (SELECT xmin::text FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid) END,
  'was_born_here', NOT is_root AND EXISTS (
    SELECT FROM pg_catalog.pg_attribute own, pg_catalog.pg_attribute system
    WHERE own.attrelid = c.oid AND own.attnum > 0 AND NOT own.attislocal AND system.attrelid = c.oid
      AND system.attnum = -1 AND own.xmin = system.xmin AND own.cmin = system.cmin),
  'filled', CASE WHEN NOT is_root THEN
    ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND atthasmissing) END)
FROM tree JOIN pg_catalog.pg_class c USING (oid))";

constexpr std::string_view kColumns = R"(
SELECT place, 0, json_agg(json_build_array(attnum, attname, atttypid::bigint, atttypmod, version::text,
  CASE WHEN attgenerated <> '' THEN
    (SELECT oid::text FROM pg_catalog.pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)) ELSE '' END,
  atthasmissing, attgenerated) ORDER BY attnum)
FROM columns GROUP BY place)";

// Only an index that holds at every moment, and for every row, tells one row from another.
constexpr std::string_view kIndexes = R"(
SELECT place, 2, json_build_object('columns', (indkey::int2[])[0:indnkeyatts - 1],
  'is_primary', indisprimary, 'is_identity', indisreplident,
  'id', COALESCE((SELECT min(oid) FROM pg_catalog.pg_constraint WHERE conrelid = indrelid
    AND conindid = indexrelid AND contype IN ('p', 'u')), indexrelid)::bigint)
FROM wanted JOIN pg_catalog.pg_index ON indrelid = wanted.oid
WHERE indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL
  AND (indisprimary OR NOT EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = indrelid
    AND attnum = ANY((indkey::int2[])[0:indnkeyatts - 1]) AND NOT attnotnull)))";

constexpr std::string_view kTypes = R"(
SELECT DISTINCT ON (place, t.oid) place, 3, json_build_object('id', t.oid::bigint, 'name', typname, 'kind', typtype,
  'parts', ARRAY(SELECT oid || '.' || xmin FROM pg_catalog.pg_enum WHERE enumtypid = t.oid UNION ALL
    SELECT attnum || '.' || xmin FROM pg_catalog.pg_attribute WHERE attrelid = typrelid AND attnum > 0))
FROM types JOIN pg_catalog.pg_type t USING (oid) JOIN columns ON atttypid = top
WHERE typtype IN ('e', 'c') OR typsend::oid = 0 OR t.oid < 10000 AND typname ~ '^reg')";

// A table that is published by its schema, or as one of all, can leave and return with no trace in
// the publication. It does so by becoming unlogged, which gives it a new file, or by changing
// schemas.
constexpr std::string_view kMemberships = R"(
SELECT place, 4, json_build_object('has_table', r.oid IS NOT NULL OR puballtables OR relnamespace IN ({1}),
  'token', concat_ws('.', p.oid, p.xmin, COALESCE(r.oid::text, concat_ws('.', relfilenode,
    (SELECT xmin FROM pg_catalog.pg_type WHERE oid = reltype)))),
  'has_ancestor', pubviaroot AND relispartition AND EXISTS (
    SELECT FROM pg_partition_ancestors(c.oid) above JOIN pg_catalog.pg_class a ON a.oid = above.relid
    WHERE a.oid <> c.oid AND (puballtables OR a.relnamespace IN ({1})
      OR a.oid IN (SELECT prrelid FROM pg_catalog.pg_publication_rel WHERE prpubid = p.oid))),
  'is_via_root', pubviaroot, {2})
FROM wanted JOIN pg_catalog.pg_class c USING (oid) JOIN pg_catalog.pg_publication p ON pubname = {0}
LEFT JOIN pg_catalog.pg_publication_rel r ON prpubid = p.oid AND prrelid = c.oid)";

std::string memberships_sql(int version, const std::string& publication) {
  const bool has_filters = version >= 150000;
  return fmt::format(
      kMemberships, dialect().text_literal(publication),
      has_filters ? "SELECT pnnspid FROM pg_catalog.pg_publication_namespace WHERE pnpubid = p.oid"
                  : "0",
      fmt::format("'has_row_filter', {}, 'columns', {}, 'has_generated_columns', {}",
                  has_filters ? "prqual IS NOT NULL" : "false",
                  has_filters ? "COALESCE(prattrs::int2[], '{}')" : "'{}'::int2[]",
                  version >= 180000 ? "pubgencols = 's'" : "false"));
}

char letter(const Fact& fact) {
  const auto& text = fact.get_ref<const std::string&>();
  return text.empty() ? '\0' : text[0];
}

void add_columns(CaptureFacts& facts, const Fact& columns) {
  for (const Fact& each : columns) {
    facts.definition.columns.push_back(
        {each.at(0), each.at(1), each.at(2), each.at(3), each.at(4), each.at(5), each.at(6)});
    if (letter(each.at(7)) != '\0') facts.generated[each.at(1)] = letter(each.at(7));
  }
}

void add_partition(CaptureFacts& facts, const Fact& table) {
  facts.definition.partitions[table.at("id")] = {table.at("file"), table.at("link"),
                                                 table.at("was_born_here")};
  // Each partition has its parent's primary key.
  const char identity = letter(table.at("identity"));
  if (letter(table.at("kind")) != 'p' && identity != 'd' && identity != 'f')
    facts.partitions_have_identity = false;
  for (Attribute& column : facts.definition.columns)
    column.is_filled = column.is_filled || contains(table.at("filled").get<Names>(), column.name);
}

void add_table(CaptureFacts& facts, const Fact& table) {
  const bool is_first = facts.definition.id == 0 && facts.definition.partitions.empty();
  facts.is_table = (is_first || facts.is_table) && table.at("is_heap");
  facts.is_logged = facts.is_logged && table.at("is_logged");
  facts.has_triggers = facts.has_triggers || table.at("has_triggers");
  if (!table.at("is_root")) return add_partition(facts, table);
  facts.definition.id = table.at("id");
  facts.definition.file = table.at("file");
  facts.definition.attributes = table.at("attributes");
  facts.owner = table.at("owner");
  facts.is_partitioned = letter(table.at("kind")) == 'p';
  facts.is_owned = table.at("is_owned");
  facts.may_select = table.at("may_select");
  facts.has_row_security = table.at("has_row_security");
  facts.has_children = table.at("has_children");
  facts.identity = letter(table.at("identity"));
}

void add_index(CaptureFacts& facts, const Fact& index) {
  Names names;
  for (const int number : index.at("columns")) names.push_back(facts.definition.find(number)->name);
  if (index.at("is_primary")) facts.primary_key = names;
  if (index.at("is_identity")) facts.identity_index = names;
  facts.unique.push_back(std::move(names));
  facts.definition.unique[index.at("id")] = index.at("columns").get<std::set<int>>();
}

void add_type(CaptureFacts& facts, const Fact& type) {
  const char kind = letter(type.at("kind"));
  if (kind == 'e' || kind == 'c') {
    (kind == 'e' ? facts.definition.labels : facts.definition.fields)[type.at("id")] =
        type.at("parts");
  } else {
    facts.odd_type = type.at("name");
  }
}

void add_membership(CaptureFacts& facts, const Fact& found) {
  facts.membership = {true,
                      found.at("has_table"),
                      found.at("has_ancestor"),
                      found.at("is_via_root"),
                      found.at("has_row_filter"),
                      found.at("has_generated_columns"),
                      found.at("columns")};
  if (facts.membership.has_table) facts.definition.publication = found.at("token");
}

}  // namespace

// Two statements could see one half of an ALTER TABLE each, and so miss it.
std::vector<CaptureFacts> capture_facts(Session& session, const std::vector<TableName>& tables,
                                        const std::string& publication) {
  // In the order of the second column.
  constexpr std::array kAdders = {add_columns, add_table, add_index, add_type, add_membership};
  std::vector<CaptureFacts> found(tables.size());
  if (tables.empty()) return found;
  const std::string memberships =
      publication.empty() ? ""
                          : " UNION ALL " + memberships_sql(session.server_version(), publication);
  for (const Row& row : session.query(fmt::format(
           "SET LOCAL jit = off; WITH RECURSIVE wanted AS MATERIALIZED ({}), {} {} UNION ALL {} "
           "UNION ALL {} UNION ALL "
           "({}){} ORDER BY 1, 2",
           numbered_tables(tables), kRelated, kColumns, kTables, kIndexes, kTypes, memberships)))
    kAdders.at(std::stoul(cell(row, 1)))(found.at(std::stoul(cell(row, 0))),
                                         Fact::parse(cell(row, 2)));
  return found;
}

}  // namespace floodmark::postgres
