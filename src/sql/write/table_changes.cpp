#include "sql/write/table_changes.h"

#include "base/failure.h"
#include "base/sql_tokens.h"

namespace floodmark {
namespace {

bool ends_type(const Token& token) {
  static const Names constraints = {"constraint", "primary",   "not",     "null",
                                    "unique",     "check",     "default", "collate",
                                    "references", "generated", "as",      "using"};
  return token.depth == 0 ||
         (token.depth == 1 && (token.is(",") || contains(constraints, lower(token.text))));
}

}  // namespace

// The rows wait in a temporary table while the table is recreated under its own name, so that
// views, which refer to it by name, keep working.
void rebuild(SqlConnection& connection, const TableName& table, TableDefinition definition,
             const std::vector<Widening>& widened,
             const std::map<std::string, std::string>& renamed) {
  const WriteDialect& dialect = connection.dialect();
  const TableName waiting = dialect.temporary("_floodmark_rebuild");
  Names names;
  Names values;
  for (const StoredColumn& column : connection.inspect(table).value_or(TableInfo{}).columns) {
    if (column.generated) continue;
    names.push_back(renamed.contains(column.name) ? renamed.at(column.name) : column.name);
    values.push_back(dialect.quote(column.name));
    const auto change = std::ranges::find(widened, column.name, &Widening::column);
    if (change == widened.end()) continue;
    values.back() = dialect.convert(values.back(), change->from, change->to);
    definition.create = with_column_type(definition.create, column.name, change->to.native.name);
  }
  connection.execute(
      fmt::format("{} AS SELECT * FROM {}", dialect.create_staging(waiting), dialect.table(table)));
  connection.execute("DROP TABLE " + dialect.table(table));
  connection.execute(definition.create);
  connection.execute(fmt::format(
      "{} SELECT {} FROM {}", dialect.insert_into(dialect.table(table), dialect.quote_all(names)),
      join(values), dialect.table(waiting)));
  connection.execute("DROP TABLE " + dialect.table(waiting));
  for (const std::string& statement : definition.dependents) connection.execute(statement);
}

std::string column_definitions(const Dialect& dialect, const Schema& columns, const Names& key) {
  Names parts;
  for (const auto& [name, type] : columns)
    parts.emplace_back(trim(dialect.quote(name) + " " + type.native.name));
  if (!key.empty()) parts.push_back(fmt::format("PRIMARY KEY ({})", dialect.quote_all(key)));
  return join(parts);
}

void alter_table(SqlConnection& connection, const TableName& table, const TablePlan& plan) {
  const WriteDialect& dialect = connection.dialect();
  const std::string alter = "ALTER TABLE " + dialect.table(table);
  const auto rename = [&](bool frees_a_name) {
    for (const SchemaChange& change : plan.changes) {
      if (change.kind == SchemaChange::Kind::kRenamed &&
          frees_a_name == (find_column(plan.added, change.from) != nullptr))
        connection.rename_column(table, change.from, change.to);
    }
  };
  // Add columns early, since DuckDB cannot alter a table that its transaction has written to.
  rename(true);
  for (const Column& column : plan.added) {
    connection.execute(
        fmt::format("{} ADD COLUMN {}", alter, column_definitions(dialect, {column}, {})));
  }
  rename(false);
  if (plan.widened.empty()) return;
  if (auto definition = connection.definition_to_rebuild(table))
    return rebuild(connection, table, *std::move(definition), plan.widened);
  for (const Widening& widening : plan.widened) connection.widen(table, widening);
}

std::string with_column_name(const std::string& sql, const std::string& column,
                             const std::string& quoted) {
  const std::vector<Token> tokens = tokenize(sql);
  const bool is_comment = sql.starts_with("COMMENT ON COLUMN");
  std::string renamed;
  const char* copied = sql.data();
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const bool is_name = token.kind == Token::Kind::kWord || token.kind == Token::Kind::kQuotedName;
    // Types and keywords follow another word, and a function has brackets.
    const bool follows_word = tokens[i - 1].kind != Token::Kind::kSymbol && token.depth == 1;
    const bool is_column = is_comment ? tokens[i + 1].is("is")
                                      : token.depth > 0 && !follows_word && !tokens[i + 1].is("(");
    if (!is_name || !is_column || !equal_ignoring_case(token.unquoted(), column)) continue;
    renamed.append(copied, token.text.data()).append(quoted);
    copied = token.text.data() + token.text.size();
  }
  return renamed.append(copied);
}

std::string with_column_type(const std::string& create, const std::string& column,
                             const std::string& type) {
  const std::vector<Token> tokens = tokenize(create);
  const auto offset = [&create](const Token& token) {
    return static_cast<std::size_t>(token.text.data() - create.data());
  };
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].depth != 1 || !(tokens[i - 1].is("(") || tokens[i - 1].is(","))) continue;
    std::size_t last = i;
    std::string name = tokens[i].unquoted();
    if (tokens[i].is("[")) {  // SQLite also quotes names in square brackets.
      while (!tokens[last].is("]")) ++last;
      name = create.substr(offset(tokens[i]) + 1, offset(tokens[last]) - offset(tokens[i]) - 1);
    }
    if (name != column) continue;
    const std::size_t name_end = offset(tokens[last]) + tokens[last].text.size();
    while (!ends_type(tokens[last + 1])) ++last;
    return fmt::format("{} {}{}", create.substr(0, name_end), type,
                       create.substr(offset(tokens[last]) + tokens[last].text.size()));
  }
  fail(ErrorKind::kDestination,
       "cannot find column \"{}\" in its table's definition. Widen it by hand.", column);
}

}  // namespace floodmark
