#include "scratch/duckdb/catalog.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "scratch/duckdb/types.h"

namespace floodmark::duckdb {
namespace {

// DuckDB's table ids change each time the file is opened, so the identity is kept in the comment.
constexpr std::string_view kIdentityPrefix = "floodmark:";
constexpr std::size_t kIdentityDigits = 32;

std::string text(std::string_view value) { return enclose(value, '\''); }

// Returns a call of this catalog function, with a WHERE clause for the table.
std::string about(std::string_view function, const TableName& table) {
  return fmt::format(
      "{}() WHERE database_name = current_database() AND schema_name = {} AND table_name = {}",
      function, text(table.schema), text(table.name));
}

std::string identity_in(const std::string& comment) {
  const auto at = comment.find(kIdentityPrefix);
  return at == std::string::npos ? ""
                                 : comment.substr(at + kIdentityPrefix.size(), kIdentityDigits);
}

// Returns the literal that names the sequence.
std::string sequence_in(const std::string& default_sql) {
  if (!default_sql.starts_with("nextval(")) return "";
  const std::vector<Token> tokens = tokenize(default_sql);
  return tokens.size() == 4 ? std::string(tokens[2].text) : "";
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

}  // namespace

Schema describe(DuckSession& session, const std::string& select) {
  Schema columns;
  for (const Row& row : session.query("DESCRIBE " + select))
    columns.push_back({cell(row, 0), parse_type(cell(row, 1))});
  return columns;
}

// DuckDB skips rows by each column's minimum and maximum, so indexes are not reported.
TableFacts facts(DuckSession& session, const TableName& table) {
  return facts_in(
      session.query("SELECT max(estimated_size), NULL FROM " + about("duckdb_tables", table)).at(0),
      std::nullopt);
}

Catalog::Catalog(DuckSession& session) {
  constexpr std::string_view kHere = "database_name = current_database()";
  for (const Row& row :
       session.query(fmt::format("SELECT schema_name FROM duckdb_schemas() WHERE {}", kHere)))
    schemas_.push_back(cell(row, 0));
  for (const Row& row : session.query(fmt::format(
           "SELECT schema_name, table_name, sql, comment FROM duckdb_tables() WHERE {0} UNION ALL "
           "SELECT schema_name, view_name, NULL, NULL FROM duckdb_views() WHERE {0} AND NOT "
           "internal",
           kHere)))
    entries_[{cell(row, 0), cell(row, 1)}] = {cell(row, 2), cell(row, 3)};
  for (const Row& row : session.query(fmt::format(
           "SELECT schema_name, table_name, referenced_table, unnest(constraint_column_names), "
           "unnest(referenced_column_names), generate_subscripts(constraint_column_names, 1) FROM "
           "duckdb_constraints() WHERE {} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')",
           kHere))) {
    // A foreign key may spell its parent in another letter case.
    const auto entry = entries_.find(
        {cell(row, 0), row[2] ? resolve({cell(row, 0), cell(row, 2)}).name : cell(row, 1)});
    if (entry == entries_.end()) continue;
    if (!row[2]) {
      entry->second.key.push_back(cell(row, 3));
      continue;
    }
    // DuckDB's foreign keys have no actions.
    std::vector<Reference>& references = entry->second.references;
    if (cell(row, 5) == "1") references.push_back({{cell(row, 0), cell(row, 1)}});
    references.back().from_columns.push_back(cell(row, 3));
    references.back().columns.push_back(cell(row, 4));
  }
}

std::vector<TableLink> Catalog::links() const {
  std::vector<TableLink> found;
  for (const auto& [name, entry] : entries_) {
    for (const Reference& reference : entry.references)
      found.push_back({reference.from, {name.first, name.second}});
  }
  return found;
}

std::vector<ListedTable> Catalog::tables() const {
  std::vector<ListedTable> listed;
  listed.reserve(entries_.size());
  for (const auto& [name, entry] : entries_)
    listed.push_back({{name.first, name.second},
                      entry.create.empty() ? ListedTable::Kind::kView : ListedTable::Kind::kTable,
                      name.first == "main"});
  return listed;
}

TableName Catalog::resolve(const TableName& name) const {
  TableName resolved{name.schema.empty() ? "main" : name.schema, name.name};
  for (const std::string& schema : schemas_) {
    if (equal_ignoring_case(schema, resolved.schema)) resolved.schema = schema;
  }
  if (entries_.contains({resolved.schema, resolved.name})) return resolved;
  for (const auto& [stored, entry] : entries_) {
    if (stored.first == resolved.schema && equal_ignoring_case(stored.second, resolved.name))
      return {stored.first, stored.second};
  }
  return resolved;
}

std::optional<TableInfo> Catalog::inspect(DuckSession& session, const DuckDialect& dialect,
                                          const TableName& table) const {
  const auto found = entries_.find({table.schema, table.name});
  if (found == entries_.end()) return std::nullopt;
  const auto& [create, comment, key, references, inspected] = found->second;
  if (inspected) return inspected;
  TableInfo info{.is_view = create.empty(),
                 .key = key,
                 .references = references,
                 .has_collations = contains(create, "COLLATE"),
                 .identity = identity_in(comment)};
  const Names generated = generated_columns(create);
  for (const Row& row : session.query("DESCRIBE " + dialect.table(table))) {
    info.columns.push_back({.name = cell(row, 0),
                            .type = parse_type(cell(row, 1)),
                            .required = cell(row, 2) == "NO" && !row.at(4),
                            .generated = contains(generated, cell(row, 0)),
                            .default_sql = "DEFAULT",
                            .not_null = cell(row, 2) == "NO",
                            .sequence = sequence_in(cell(row, 4))});
  }
  if (!info.is_view) inspected = info;
  return info;
}

std::string Catalog::identity(const TableName& table) const {
  const auto found = entries_.find({table.schema, table.name});
  return found == entries_.end() ? "" : identity_in(found->second.comment);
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

std::string ensure_identity(DuckSession& session, const DuckDialect& dialect,
                            const TableName& table) {
  const std::string comment =
      cell(session.query("SELECT comment FROM " + about("duckdb_tables", table)).at(0), 0);
  std::string identity = identity_in(comment);
  if (identity.empty()) {
    identity = random_id();
    session.execute(
        fmt::format("COMMENT ON TABLE {} IS {}", dialect.table(table),
                    text(trim(fmt::format("{} {}{}", comment, kIdentityPrefix, identity)))));
  }
  return identity;
}

}  // namespace floodmark::duckdb
