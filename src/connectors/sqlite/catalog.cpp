#include "connectors/sqlite/catalog.h"

#include "base/failure.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/types.h"
#include "data/time_text.h"
#include "data/value_order.h"

namespace floodmark::sqlite {
namespace {

constexpr std::string_view kIdentityPrefix = "_floodmark_";

std::string text(std::string_view value) { return dialect().text_literal(value); }

std::string identity_of(SqlReader& session, const TableName& table) {
  const Names found = session.strings(fmt::format(
      "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = {} AND name GLOB '{}*'",
      text(table.name), kIdentityPrefix));
  return found.empty() ? "" : found[0];
}

void add_columns(SqlReader& session, const TableName& name, TableInfo& table) {
  const std::string columns = fmt::format("pragma_table_xinfo({})", text(name.name));
  table.key = session.strings("SELECT name FROM " + columns + " WHERE pk > 0 ORDER BY pk");
  for (const Row& row :
       session.query("SELECT name, type, \"notnull\", dflt_value, hidden FROM " + columns)) {
    const bool is_row_id =
        table.key == Names{cell(row, 0)} && equal_ignoring_case(cell(row, 1), "integer");
    table.columns.push_back({.name = cell(row, 0),
                             .type = parse_type(cell(row, 1)),
                             .required = cell(row, 2) == "1" && !row[3] && !is_row_id,
                             .generated = cell(row, 4) != "0",
                             .default_sql = "(" + row[3].value_or("NULL") + ")",
                             .not_null = cell(row, 2) == "1" && !is_row_id,
                             .fills_nulls = is_row_id});
  }
}

void add_references(SqlReader& session, const TableName& name, TableInfo& table) {
  for (const Row& row : session.query(
           fmt::format("SELECT s.name, f.seq, f.\"to\", f.on_delete NOT IN ('NO ACTION', "
                       "'RESTRICT'), f.on_update NOT IN ('NO ACTION', 'RESTRICT'), f.\"from\" FROM "
                       "sqlite_schema s, pragma_foreign_key_list(s.name) f WHERE s.type = 'table' "
                       "AND f.\"table\" = {} COLLATE NOCASE ORDER BY s.name, f.id, f.seq",
                       text(name.name)))) {
    if (cell(row, 1) == "0")
      table.references.push_back({{"", cell(row, 0)},
                                  {},
                                  row[2] ? Names{} : table.key,
                                  cell(row, 3) == "1",
                                  cell(row, 4) == "1"});
    if (row[2]) table.references.back().columns.push_back(cell(row, 2));
    table.references.back().from_columns.push_back(cell(row, 5));
  }
}

[[noreturn]] void fail_unordered(const Cursor& cursor, std::string_view lower_class,
                                 std::string_view upper_class) {
  fail(ErrorKind::kData,
       "the cursor {} holds both {} and {} values, which have no common order. Fix them, or CAST "
       "it and reload with --full-refresh.",
       cursor.expression, lower_class, upper_class);
}

}  // namespace

bool is_compound(SqlReader& session, const std::string& select) {
  return std::ranges::any_of(session.query("EXPLAIN QUERY PLAN " + select), [](const Row& step) {
    return cell(step, 3).starts_with("COMPOUND") || cell(step, 3).starts_with("MERGE");
  });
}

Cursor CatalogConnection::classify(Cursor cursor, const std::string& select) {
  if (cursor.guessed || is_numeric(cursor.kind)) return cursor;
  const std::string rows = fmt::format("WITH floodmark_rows(c) AS ({}) ", select);
  if (cursor.kind != ValueKind::kText) {
    cursor.guessed =
        query(rows + "SELECT 1 FROM floodmark_rows WHERE c IS NOT NULL LIMIT 1").empty();
    return cursor;
  }
  // SQLite uses an index only if MIN and MAX are asked for separately.
  const auto end = [&](std::string_view which) {
    return query(fmt::format("{0}SELECT v, typeof(v) FROM (SELECT {1}(c) AS v FROM floodmark_rows)",
                             rows, which))
        .at(0);
  };
  const Row least = end("MIN");
  const Row greatest = end("MAX");
  cursor.guessed = !least[0];
  if (least[1] != greatest[1]) fail_unordered(cursor, cell(least, 1), cell(greatest, 1));
  if (least[1] == "blob") fail_unordered(cursor, "text", "blob");
  // An earlier run loaded text from this column, and the source no longer has any.
  if (least[0] && least[1] != "text") fail_unordered(cursor, cell(least, 1), "text");
  // Times have several text formats, which do not sort as text. A value among them that is not a
  // time is then an error.
  if (Instant::try_parse(cell(least, 0)) || Instant::try_parse(cell(greatest, 0)))
    cursor.kind = ValueKind::kTimestamp;
  return cursor;
}

// Numbers sort below all text, and BLOBs above it, so an index finds them. classify() has checked a
// cursor of text.
void check_storage_classes(SqlReader& session, const Cursor& cursor, const std::string& select) {
  const auto class_where = [&](std::string_view condition) {
    return session.strings(fmt::format(
        "WITH floodmark_rows(c) AS ({}) SELECT typeof(c) FROM floodmark_rows WHERE {} LIMIT 1",
        select, condition));
  };
  if (is_temporal(cursor.kind)) {
    if (const Names found = class_where("c < ''"); !found.empty())
      fail_unordered(cursor, found[0], "text");
  } else if (is_numeric(cursor.kind) && affinity_of(cursor.type) == Affinity::kText) {
    if (!class_where("c >= x''").empty()) fail_unordered(cursor, "text", "blob");
  } else if (is_numeric(cursor.kind)) {
    // SQLite holds a NaN only as text, and a row with a non-finite float is read in any case.
    const Names found =
        class_where(cursor.kind == ValueKind::kFloat
                        ? "c >= '' AND lower(ltrim(c, '+-')) NOT IN ('nan', 'inf', 'infinity')"
                        : "c >= ''");
    if (!found.empty())
      fail_unordered(cursor, cursor.kind == ValueKind::kInteger ? "integer" : "real", found[0]);
  }
}

TableName CatalogConnection::resolve(const TableName& name) {
  const std::string flat = name.schema.empty() || equal_ignoring_case(name.schema, "main")
                               ? name.name
                               : name.schema + "_" + name.name;
  const auto rows = query(fmt::format(
      "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name = {} COLLATE NOCASE",
      text(flat)));
  return {"", rows.empty() ? flat : cell(rows[0], 0)};
}

std::optional<TableInfo> CatalogConnection::inspect(const TableName& table) {
  const auto rows =
      query("SELECT type, sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name = " +
            text(table.name));
  if (rows.empty()) return std::nullopt;
  TableInfo info{.is_view = cell(rows[0], 0) == "view",
                 .has_collations = contains(lower(cell(rows[0], 1)), "collate"),
                 .identity = identity_of(*this, table)};
  add_columns(*this, table, info);
  add_references(*this, table, info);
  return info;
}

std::vector<TableName> CatalogConnection::tables() {
  std::vector<TableName> names;
  for (const Row& row :
       query("SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY 1"))
    names.push_back({"", cell(row, 0)});
  return names;
}

// The full-text and R*Tree modules keep their rows in tables that are named after the virtual one.
std::vector<ListedTable> CatalogConnection::list_tables() {
  const Names suffixes = {"config", "content", "data",   "docsize",  "idx", "node",
                          "parent", "rowid",   "segdir", "segments", "stat"};
  const Names modules = strings("SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL%'");
  std::vector<ListedTable> listed = listed_tables(
      query("SELECT '', name, type = 'view' OR sql LIKE 'CREATE VIRTUAL%', 1 FROM sqlite_schema "
            "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 2"));
  for (ListedTable& table : listed) {
    const std::string& name = table.name.name;
    const auto cut = name.rfind('_');
    if (cut != std::string::npos && contains(modules, name.substr(0, cut)) &&
        contains(suffixes, name.substr(cut + 1)))
      table.kind = ListedTable::Kind::kPartition;
  }
  return listed;
}

std::vector<TableLink> CatalogConnection::links() {
  std::vector<TableLink> found;
  for (const Row& row :
       query("SELECT s.name, f.\"table\" FROM sqlite_schema s, pragma_foreign_key_list(s.name) f "
             "WHERE s.type = 'table' AND f.seq = 0"))
    found.push_back({{"", cell(row, 0)}, resolve({"", cell(row, 1)})});
  return found;
}

TableFacts CatalogConnection::facts(const TableName& table) {
  const TableInfo info = CatalogConnection::inspect(table).value();
  if (info.is_view) return {};
  Names indexed =
      strings(fmt::format("SELECT c.name FROM pragma_index_list({}) i, pragma_index_info(i.name) c "
                          "WHERE c.seqno = 0 AND NOT i.partial",
                          text(table.name)));
  if (!info.key.empty()) indexed.push_back(info.key[0]);
  return {.rows = count("SELECT COUNT(*) FROM " + dialect().table(table)), .indexed = indexed};
}

std::optional<TableDefinition> CatalogConnection::definition_to_rebuild(const TableName& table) {
  TableDefinition definition;
  for (const Row& row : query(fmt::format("SELECT type, sql FROM sqlite_schema WHERE tbl_name = {} "
                                          "COLLATE NOCASE AND sql IS NOT NULL",
                                          text(table.name)))) {
    (cell(row, 0) == "table" ? definition.create : definition.dependents.emplace_back()) =
        cell(row, 1);
  }
  return definition;
}

std::string new_identity() { return std::string(kIdentityPrefix) + random_id(); }

// SQLite has no table ids that last. A trigger on a column that does not exist never fires, and is
// dropped with its table.
std::string identity_statement(const TableName& table, const std::string& identity) {
  return fmt::format(
      "CREATE TRIGGER IF NOT EXISTS main.{} AFTER UPDATE OF _floodmark_never ON {} BEGIN SELECT 1; "
      "END",
      dialect().quote(identity), dialect().quote(table.name));
}

std::string CatalogConnection::ensure_identity(const TableName& table) {
  std::string identity = identity_of(*this, table);
  if (identity.empty()) execute(identity_statement(table, identity = new_identity()));
  return identity;
}

TableName without_reserved_prefix(TableName name) {
  const bool is_main = name.schema.empty() || lower(name.schema) == "main";
  if (lower(is_main ? name.name : name.schema + "_").starts_with("sqlite_"))
    (is_main ? name.name : name.schema).insert(0, "_");
  return name;
}

}  // namespace floodmark::sqlite
