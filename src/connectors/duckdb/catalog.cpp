#include "connectors/duckdb/catalog.h"

#include "connectors/duckdb/types.h"
#include "core/failure.h"
#include "core/sql_tokens.h"

namespace floodmark::duckdb {
namespace {

// DuckDB's table ids change each time the file is opened, so the identity is kept in the comment.
constexpr std::string_view kStampPrefix = "floodmark:";
constexpr std::size_t kStampDigits = 32;

std::string text(std::string_view value) { return enclose(value, '\''); }

// "function() WHERE" it is about this table.
std::string about(std::string_view function, const TableName& table,
                  std::string_view name_column = "table_name") {
  return fmt::format(
      "{}() WHERE database_name = current_database() AND schema_name = {} AND {} = {}", function,
      text(table.schema), name_column, text(table.name));
}

std::string identity_in(const std::string& comment) {
  const auto at = comment.find(kStampPrefix);
  return at == std::string::npos ? "" : comment.substr(at + kStampPrefix.size(), kStampDigits);
}

// The catalog functions do not tell a generated column from one with a default; the SQL does.
Names generated_columns(const std::string& create) {
  Names names;
  const std::vector<Token> tokens = tokenize(create);
  std::size_t first = 0;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].depth != 1) continue;
    if (tokens[i - 1].is("(") || tokens[i - 1].is(",")) first = i;
    if (tokens[i].is("always") && tokens[i - 1].is("generated"))
      names.push_back(tokens[first].unquoted());
  }
  return names;
}

void add_constraints(DuckSession& session, const TableName& name, TableInfo& table) {
  for (const Row& row : session.query(fmt::format(
           "SELECT unnest(constraint_column_names) FROM {} AND constraint_type = 'PRIMARY KEY'",
           about("duckdb_constraints", name)))) {
    table.key.push_back(cell(row, 0));
  }
  // DuckDB's foreign keys have no actions.
  for (const Row& row : session.query("SELECT table_name FROM " +
                                      about("duckdb_constraints", name, "referenced_table"))) {
    table.references.push_back({.from_table = cell(row, 0)});
  }
}

}  // namespace

Schema describe(DuckSession& session, const std::string& select) {
  Schema columns;
  for (const Row& row : session.query("DESCRIBE " + select))
    columns.push_back({cell(row, 0), parse_type(cell(row, 1))});
  return columns;
}

std::vector<ListedTable> list_tables(DuckSession& session) {
  return listed_tables(session.query(
      "SELECT schema_name, table_name, kind, CAST(schema_name = 'main' AS INTEGER) FROM (SELECT "
      "database_name, schema_name, table_name, 0 AS kind FROM duckdb_tables() "
      "UNION ALL SELECT database_name, schema_name, view_name, 1 FROM duckdb_views() WHERE NOT "
      "internal) WHERE "
      "database_name = current_database() ORDER BY 1, 2"));
}

std::vector<TableName> tables(DuckSession& session) {
  std::vector<TableName> names;
  for (const ListedTable& table : list_tables(session)) names.push_back(table.name);
  return names;
}

// It skips rows by each column's bounds, so an index is no matter.
TableFacts facts(DuckSession& session, const TableName& table) {
  return facts_in(
      session.query("SELECT max(estimated_size), NULL FROM " + about("duckdb_tables", table)).at(0),
      std::nullopt);
}

TableName resolve(DuckSession& session, const TableName& name) {
  TableName resolved{name.schema.empty() ? "main" : name.schema, name.name};
  for (const Row& row : session.query(
           "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()")) {
    if (equal_ignoring_case(cell(row, 0), resolved.schema)) resolved.schema = cell(row, 0);
  }
  for (const TableName& table : tables(session)) {
    if (table.schema == resolved.schema && equal_ignoring_case(table.name, resolved.name))
      return table;
  }
  return resolved;
}

std::optional<TableInfo> inspect(DuckSession& session, const DuckDialect& dialect,
                                 const TableName& table) {
  const auto rows = session.query(
      fmt::format("SELECT sql, comment FROM {} UNION ALL SELECT NULL, NULL FROM {}",
                  about("duckdb_tables", table), about("duckdb_views", table, "view_name")));
  if (rows.empty()) return std::nullopt;
  const std::string create = cell(rows[0], 0);
  TableInfo info{.is_view = create.empty(),
                 .has_collations = contains(create, "COLLATE"),
                 .identity = identity_in(cell(rows[0], 1))};
  const Names generated = generated_columns(create);
  for (const Row& row : session.query("DESCRIBE " + dialect.table(table))) {
    info.columns.push_back({.name = cell(row, 0),
                            .type = parse_type(cell(row, 1)),
                            .required = cell(row, 2) == "NO" && !row.at(4),
                            .generated = contains(generated, cell(row, 0)),
                            .default_sql = "DEFAULT"});
  }
  add_constraints(session, table, info);
  return info;
}

// DuckDB changes no type in a table that has an index, nor that of a column in a constraint.
std::optional<TableDefinition> definition_to_rebuild(DuckSession& session,
                                                     const DuckDialect& dialect,
                                                     const TableName& table) {
  const auto indexes = session.query("SELECT sql FROM " + about("duckdb_indexes", table));
  if (indexes.empty() &&
      session
          .query(fmt::format("SELECT 1 FROM {} AND constraint_type <> 'NOT NULL'",
                             about("duckdb_constraints", table)))
          .empty()) {
    return std::nullopt;
  }
  const Row row = session.query("SELECT sql, comment FROM " + about("duckdb_tables", table)).at(0);
  const std::string create = cell(row, 0);
  const std::vector<Token> tokens = tokenize(create);
  const char* columns = std::ranges::find(tokens, "(", &Token::text)->text.data();
  TableDefinition definition{.create = "CREATE TABLE " + dialect.table(table) + columns};
  for (const Row& index : indexes) definition.dependents.push_back(cell(index, 0));
  if (row[1])
    definition.dependents.push_back(
        fmt::format("COMMENT ON TABLE {} IS {}", dialect.table(table), text(cell(row, 1))));
  for (const Row& column :
       session.query(fmt::format("SELECT column_name, comment FROM {} AND comment IS NOT NULL",
                                 about("duckdb_columns", table)))) {
    definition.dependents.push_back(
        fmt::format("COMMENT ON COLUMN {}.{} IS {}", dialect.table(table),
                    dialect.quote(cell(column, 0)), text(cell(column, 1))));
  }
  return definition;
}

std::string stamp(DuckSession& session, const DuckDialect& dialect, const TableName& table) {
  const std::string comment =
      cell(session.query("SELECT comment FROM " + about("duckdb_tables", table)).at(0), 0);
  std::string identity = identity_in(comment);
  if (identity.empty()) {
    identity = random_id();
    session.execute(
        fmt::format("COMMENT ON TABLE {} IS {}", dialect.table(table),
                    text(trim(fmt::format("{} {}{}", comment, kStampPrefix, identity)))));
  }
  return identity;
}

}  // namespace floodmark::duckdb
