// The writing half of design.h.
#include "base/failure.h"
#include "base/sql_tokens.h"
#include "connectors/sqlite/design.h"
#include "connectors/sqlite/dialect.h"
#include "sql/schema/schema_dialect.h"

namespace floodmark::sqlite {
namespace {

// No ALTER TABLE adds a foreign key, and dropping a table to recreate it would cascade. A foreign
// key changes nothing in the stored rows, so SQLite's manual allows editing the table's SQL.
void add_to_definition(SqlConnection& connection, const TableName& table, const Names& clauses) {
  const std::string name = dialect().text_literal(table.name);
  const std::string row = "WHERE type = 'table' AND name = " + name;
  std::string create = connection.strings("SELECT sql FROM sqlite_schema " + row).at(0);
  const std::vector<Token> tokens = tokenize(create);
  const auto end = std::ranges::find_if(
      tokens, [](const Token& token) { return token.depth == 0 && token.is(")"); });
  create.insert(static_cast<std::size_t>(end->text.data() - create.data()), ", " + join(clauses));
  const std::int64_t version = connection.count("PRAGMA schema_version");
  connection.execute("PRAGMA writable_schema = ON");
  connection.execute(
      fmt::format("UPDATE sqlite_schema SET sql = {} {}", dialect().text_literal(create), row));
  connection.execute(fmt::format("PRAGMA schema_version = {}", version + 1));
  connection.execute("PRAGMA writable_schema = RESET");
  for (const Row& broken : connection.query(fmt::format(
           "SELECT COUNT(*), parent FROM pragma_foreign_key_check({}) GROUP BY 2", name))) {
    fail(ErrorKind::kData, "{} rows of {} would break a foreign key, since {} lacks their parents.",
         cell(broken, 0), table.name, cell(broken, 1));
  }
}

class SqliteSchemaDialect : public SchemaDialect {
 public:
  using SchemaDialect::obstacle;

  std::string obstacle(const ForeignKeyDesign& key) const override {
    return key.is_validated ? "" : "the source's rows need not satisfy it";
  }

  Names taken_names(SqlConnection& connection, const std::string& /*schema*/) const override {
    return connection.strings("SELECT lower(name) FROM sqlite_schema");
  }

  BuildSteps add_foreign_keys(const TableName& table,
                              const std::vector<ForeignKeyDesign>& keys) const override {
    Names clauses;
    for (const ForeignKeyDesign& key : keys)
      clauses.push_back(foreign_key_clause(key, sql().quote(key.parent.name)));
    return {{BuildStep::Stage::kConstraints, [table, clauses](SqlConnection& connection) {
               add_to_definition(connection, table, clauses);
             }}};
  }

 private:
  const WriteDialect& sql() const override { return dialect(); }
  std::string_view engine() const override { return "sqlite"; }

  std::string create_index(const TableName& table, const IndexDesign& index) const override {
    return fmt::format("CREATE {}INDEX {} ON {} ({})", index.is_unique() ? "UNIQUE " : "",
                       sql().table({"", index.name}), sql().quote(table.name),
                       index_columns(index));
  }

  std::string function_sql(ColumnDefault::Kind kind, const Type& type, bool is_utc) const override {
    if (kind == ColumnDefault::Kind::kRandomUuid) return "";
    if (kind == ColumnDefault::Kind::kToday || type.kind == kDate) return "CURRENT_DATE";
    if (type.kind == kTimestampTz) return "(datetime('now') || '+00:00')";
    return is_utc ? "CURRENT_TIMESTAMP" : "(datetime('now', 'localtime'))";
  }

  bool add_counter(NewTable& table, const Column& column, const Counter& counter) const override {
    if (table.key != Names{column.name} || counter.step != 1 ||
        !equal_ignoring_case(column.type.native.name, "integer"))
      return false;
    table.in_key = " AUTOINCREMENT";
    table.after.push_back(fmt::format("INSERT INTO sqlite_sequence VALUES ({}, {})",
                                      sql().text_literal(table.name.name), counter.next - 1));
    return true;
  }

  bool add_comment(NewTable& /*table*/, const std::string& /*column*/,
                   const std::string& /*comment*/) const override {
    return false;
  }
};

}  // namespace

const SchemaDialect& schema_dialect() {
  static const SqliteSchemaDialect instance;
  return instance;
}

}  // namespace floodmark::sqlite
