#include "connectors/postgres/client/design.h"

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "connectors/postgres/client/catalog.h"
#include "data/number_text.h"
#include "sql/schema/default_parser.h"

namespace floodmark::postgres {
namespace {

Names names_in(const Row& row, std::size_t index) {
  return nlohmann::json::parse(row.at(index).value_or("[]")).get<Names>();
}

// Returns SQL for a JSON list of the names of a table's columns with these numbers.
std::string column_names(std::string_view table, std::string_view numbers,
                         std::string_view condition = "true") {
  return fmt::format(
      "(SELECT json_agg(attname ORDER BY place) FROM unnest({}) WITH ORDINALITY AS k(number, "
      "place) JOIN pg_catalog.pg_attribute ON attrelid = {} AND attnum = number WHERE {})",
      numbers, table, condition);
}

// Returns nothing if another column draws from the sequence too, since a copy would then not.
std::optional<Counter> counter_of(Queries& session, const std::string& sequence, bool is_always) {
  const Row row =
      session
          .query(fmt::format(
              "SELECT seqstart, seqincrement, has_sequence_privilege(seqrelid, 'SELECT'), seqcycle "
              "OR (SELECT COUNT(*) > 1 FROM pg_catalog.pg_depend JOIN pg_catalog.pg_attrdef d ON "
              "d.oid = objid WHERE classid = 'pg_attrdef'::regclass AND refobjid = seqrelid AND "
              "adrelid NOT IN (SELECT inhrelid FROM pg_catalog.pg_inherits)) FROM "
              "pg_catalog.pg_sequence WHERE seqrelid = {}::regclass",
              dialect().text_literal(sequence)))
          .at(0);
  if (cell(row, 3) == "t") return std::nullopt;
  Counter counter{parse_integer(cell(row, 0)), parse_integer(cell(row, 1)), is_always};
  if (cell(row, 2) == "t")
    counter.next = try_parse_integer(session.scalar(fmt::format(
                                         "SELECT last_value::numeric + is_called::int * {} FROM {}",
                                         counter.step, sequence)))
                       .value_or(counter.next);
  return counter;
}

void read_columns(Queries& session, const TableInfo& table, TableDesign& design) {
  const auto rows = session.query(fmt::format(
      "SELECT attname, pg_get_expr(adbin, adrelid), attidentity = 'a', col_description(attrelid, "
      "attnum), NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = "
      "'pg_attrdef'::regclass AND objid = d.oid AND refobjid <> attrelid), CASE WHEN typtype = 'd' "
      "THEN 'domain ' || typname WHEN attcollation <> typcollation THEN 'collation ' || "
      "attcollation::regcollation END FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON "
      "t.oid = atttypid LEFT JOIN pg_catalog.pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum) "
      "WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
      table.identity));
  for (const Row& row : rows) {
    const auto stored = std::ranges::find(table.columns, cell(row, 0), &StoredColumn::name);
    if (stored == table.columns.end()) fail_changed_columns();
    ColumnDesign& column = design.columns.emplace_back(
        ColumnDesign{.name = stored->name, .not_null = stored->not_null, .comment = cell(row, 3)});
    if (row[5])
      design.left_out.push_back(fmt::format("the {} of column \"{}\"", cell(row, 5), column.name));
    if (!stored->sequence.empty())
      column.counter = counter_of(session, stored->sequence, cell(row, 2) == "t");
    if (stored->generated) {
      design.left_out.push_back(
          fmt::format("the expression of column \"{}\": {}", column.name, cell(row, 1)));
    } else if (!column.counter && !row[1] && !stored->sequence.empty()) {
      design.left_out.push_back(fmt::format("the identity of column \"{}\"", column.name));
    } else if (row[1] && !column.counter) {
      column.default_value = parse_default(cell(row, 1));
      if (column.default_value) column.default_value->stands_alone = cell(row, 4) == "t";
    }
  }
}

void read_indexes(Queries& session, const TableInfo& table, TableDesign& design) {
  const std::string keys = "(indkey::int2[])[0:indnkeyatts - 1]";
  for (
      const Row& row : session.query(fmt::format(
          "SELECT relname, CASE WHEN indisprimary THEN 3 WHEN contype = 'u' THEN 2 ELSE "
          "indisunique::int END, {}, {}, indisprimary OR amname = 'btree' AND indpred IS NULL AND "
          "indexprs IS NULL AND indimmediate AND NOT indisexclusion AND indnatts = indnkeyatts AND "
          "pg_get_indexdef(indexrelid) !~ ' (NULLS|COLLATE) |_ops[,)]', COALESCE("
          "pg_get_constraintdef(k.oid), pg_get_indexdef(indexrelid)) FROM pg_catalog.pg_index JOIN "
          "pg_catalog.pg_class c ON c.oid = indexrelid JOIN pg_catalog.pg_am a ON a.oid = relam "
          "LEFT JOIN pg_catalog.pg_constraint k ON conindid = indexrelid AND contype IN ('u', 'x') "
          "WHERE indisvalid AND indrelid = {} ORDER BY 2 DESC, 1",
          column_names("indrelid", keys),
          column_names("indrelid", keys, "indoption[place - 1] & 1 = 1"), table.identity))) {
    if (cell(row, 4) != "t") {
      design.left_out.push_back(fmt::format("index {}: {}", cell(row, 0), cell(row, 5)));
      continue;
    }
    design.indexes.push_back({cell(row, 0),
                              static_cast<IndexDesign::Kind>(parse_integer(cell(row, 1))),
                              names_in(row, 2), names_in(row, 3)});
  }
}

void read_foreign_keys(Queries& session, const TableInfo& table, TableDesign& design) {
  static const std::map<std::string, std::string> actions = {{"a", "NO ACTION"},
                                                             {"r", "RESTRICT"},
                                                             {"c", "CASCADE"},
                                                             {"n", "SET NULL"},
                                                             {"d", "SET DEFAULT"}};
  for (const Row& row : session.query(fmt::format(
           "SELECT conname, {}, nspname, relname, {}, confdeltype, confupdtype, condeferrable::int "
           "+ condeferred::int, convalidated, (confmatchtype = 's' OR cardinality(conkey) = 1) AND "
           "pg_get_constraintdef(k.oid) !~ 'SET (NULL|DEFAULT) [(]|PERIOD |NOT ENFORCED', "
           "pg_get_constraintdef(k.oid) FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class c "
           "ON c.oid = confrelid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE "
           "contype = 'f' AND conparentid = 0 AND conrelid = {} ORDER BY 1",
           column_names("conrelid", "conkey"), column_names("confrelid", "confkey"),
           table.identity))) {
    if (cell(row, 9) != "t") {
      design.left_out.push_back(fmt::format("foreign key {}: {}", cell(row, 0), cell(row, 10)));
      continue;
    }
    design.foreign_keys.push_back(
        {cell(row, 0),
         names_in(row, 1),
         {cell(row, 2), cell(row, 3)},
         names_in(row, 4),
         actions.at(cell(row, 5)),
         actions.at(cell(row, 6)),
         static_cast<ForeignKeyDesign::Timing>(parse_integer(cell(row, 7))),
         cell(row, 8) == "t"});
  }
}

}  // namespace

TableDesign design_of(Queries& session, const TableName& table) {
  const std::optional<TableInfo> info = inspect(session, table);
  if (!info) fail_changed_columns();
  TableDesign design{.engine = "postgresql",
                     .comment = session.scalar(
                         fmt::format("SELECT obj_description({}, 'pg_class')", info->identity))};
  read_columns(session, *info, design);
  read_indexes(session, *info, design);
  read_foreign_keys(session, *info, design);
  for (const Row& row : session.query(fmt::format(
           "SELECT 'check ' || conname || ': ' || pg_get_constraintdef(oid) FROM "
           "pg_catalog.pg_constraint WHERE contype = 'c' AND conrelid = {0} UNION ALL SELECT "
           "'trigger ' || tgname FROM pg_catalog.pg_trigger WHERE NOT tgisinternal AND tgrelid = "
           "{0} "
           "UNION ALL SELECT 'rule ' || rulename FROM pg_catalog.pg_rewrite WHERE ev_type <> '1' "
           "AND ev_class = {0} UNION ALL SELECT 'row policy ' || polname FROM pg_catalog.pg_policy "
           "WHERE polrelid = {0} UNION ALL SELECT 'its partitions, with their own indexes and "
           "keys' "
           "FROM pg_catalog.pg_partitioned_table WHERE partrelid = {0} ORDER BY 1",
           info->identity)))
    design.left_out.push_back(cell(row, 0));
  return design;
}

Names other_objects(Queries& session, const Names& schemas) {
  Names literals;
  for (const std::string& schema : schemas) literals.push_back(dialect().text_literal(schema));
  Names found;
  for (const Row& row : session.query(fmt::format(
           "SELECT DISTINCT kind || ' ' || nspname || '.' || name FROM (SELECT oid, relnamespace, "
           "relname, CASE relkind WHEN 'S' THEN 'sequence' WHEN 'm' THEN 'materialized view' ELSE "
           "'view' END FROM pg_catalog.pg_class c WHERE relkind IN ('v', 'm') OR relkind = 'S' AND "
           "NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE refobjid = c.oid AND classid = "
           "'pg_attrdef'::regclass) UNION ALL SELECT oid, pronamespace, proname, 'function' FROM "
           "pg_catalog.pg_proc) AS o(id, space, name, kind) JOIN pg_catalog.pg_namespace n ON "
           "n.oid "
           "= space WHERE nspname IN ({}) AND id NOT IN (SELECT objid FROM pg_catalog.pg_depend "
           "WHERE deptype IN ('e', 'i') AND refobjid <> objid) ORDER BY 1",
           join(literals))))
    found.push_back(cell(row, 0));
  return found;
}

}  // namespace floodmark::postgres
