#include "connectors/duckdb/design.h"

#include "base/failure.h"
#include "base/sql_tokens.h"
#include "data/number_text.h"

namespace floodmark::duckdb {
namespace {

class DuckSchemaDialect : public SchemaDialect {
 public:
  explicit DuckSchemaDialect(const WriteDialect& dialect) : dialect_(dialect) {}

  std::string obstacle(const IndexDesign& index, const Schema& columns) const override {
    for (const std::string& name : index.columns) {
      const Type& type = find_column(columns, name)->type;
      if (type.is_nested() || type.kind == kInterval || type.kind == kGeometry)
        return fmt::format("DuckDB cannot index \"{}\"", name);
    }
    return "";
  }
  std::string obstacle(const ForeignKeyDesign& /*key*/) const override {
    return "DuckDB cannot add one to a table that has rows";
  }

  Names taken_names(SqlConnection& connection, const std::string& /*schema*/) const override {
    return connection.strings("SELECT lower(index_name) FROM duckdb_indexes()");
  }
  bool has_descending_indexes() const override { return false; }
  BuildSteps add_foreign_keys(const TableName& /*table*/,
                              const std::vector<ForeignKeyDesign>& /*keys*/) const override {
    throw std::logic_error("every foreign key has an obstacle");
  }

 private:
  const WriteDialect& sql() const override { return dialect_; }
  std::string_view engine() const override { return "duckdb"; }

  std::string function_sql(ColumnDefault::Kind kind, const Type& type, bool is_utc) const override {
    if (kind == ColumnDefault::Kind::kRandomUuid) return "uuid()";
    if (!type.is_dated()) return "";
    if (kind == ColumnDefault::Kind::kToday) return "CURRENT_DATE";
    return is_utc && type.kind != kTimestampTz ? "make_timestamp(epoch_us(CURRENT_TIMESTAMP))"
                                               : "CURRENT_TIMESTAMP";
  }

  bool add_counter(NewTable& table, const Column& column, const Counter& counter) const override {
    if (!column.type.is_number() || counter.step < 1 || counter.next < 1) return false;
    const TableName sequence{table.name.schema,
                             fmt::format("{}_{}_seq", table.name.name, column.name)};
    table.before.push_back(fmt::format("CREATE SEQUENCE IF NOT EXISTS {} INCREMENT BY {} START {}",
                                       sql().table(sequence), counter.step, counter.next));
    // The file's name is its catalog's, and the file may be renamed.
    table.clauses[column.name] += fmt::format(
        " DEFAULT nextval({})",
        sql().text_literal(sql().quote(sequence.schema) + "." + sql().quote(sequence.name)));
    return true;
  }

  const WriteDialect& dialect_;
};

}  // namespace

std::unique_ptr<SchemaDialect> make_schema_dialect(const WriteDialect& dialect) {
  return std::make_unique<DuckSchemaDialect>(dialect);
}

TableDesign indexes_of(SqlConnection& connection, const TableName& table) {
  using enum IndexDesign::Kind;
  const WriteDialect& dialect = connection.dialect();
  TableDesign design{.indexes = {{"", kPrimaryKey, connection.inspect(table).value().key}}};
  for (const Row& row : connection.query(fmt::format(
           "SELECT is_unique, sql FROM duckdb_indexes() WHERE database_name = current_database() "
           "AND schema_name = {} AND table_name = {}",
           dialect.text_literal(table.schema), dialect.text_literal(table.name)))) {
    IndexDesign& index =
        design.indexes.emplace_back(IndexDesign{"", cell(row, 0) == "true" ? kUnique : kPlain});
    const std::string sql = cell(row, 1);
    for (const Token& token : tokenize(sql)) {
      if (token.depth > 0 && token.kind != Token::Kind::kSymbol)
        index.columns.push_back(token.unquoted());
    }
  }
  return design;
}

// A sequence can only be drawn from. Even its position is known only by drawing a value.
void advance_sequence(SqlConnection& connection, const StoredColumn& column,
                      const std::string& rows, const Context& context) {
  constexpr std::int64_t kMostDrawn = 500'000'000;
  const auto greatest =
      try_parse_integer(connection
                            .strings(fmt::format("SELECT CAST(MAX({}) AS VARCHAR) FROM {}",
                                                 connection.dialect().quote(column.name), rows))
                            .at(0));
  if (!greatest || *greatest < 1) return;
  const auto draw = [&](std::int64_t count) {
    return connection.count(
        fmt::format("SELECT MAX(nextval({})) FROM range({})", column.sequence, count));
  };
  const std::int64_t first = draw(1);
  if (first >= *greatest) return;
  const std::int64_t second = draw(1);
  if (second >= *greatest || second <= first) return;
  const std::int64_t count = (*greatest - second - 1) / (second - first) + 1;
  if (count <= kMostDrawn) return void(draw(count));
  context.warn(fmt::format(
      "the sequence of column \"{}\" is too far behind the loaded values to move. Give the column "
      "a new one that starts above {}.",
      column.name, *greatest));
}

}  // namespace floodmark::duckdb
