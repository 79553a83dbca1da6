// The writing half of design.h.
#include "base/failure.h"
#include "connectors/postgres/client/design.h"
#include "sql/schema/schema_dialect.h"

namespace floodmark::postgres {
namespace {

using Stage = BuildStep::Stage;

class PostgresSchemaDialect : public SchemaDialect {
 public:
  using SchemaDialect::obstacle;

  std::string obstacle(const IndexDesign& index, const Schema& columns) const override {
    for (const std::string& name : index.columns) {
      if (find_column(columns, name)->type.native.name == "json") return "json has no order";
    }
    return "";
  }

  Names taken_names(SqlConnection& connection, const std::string& schema) const override {
    return connection.strings(fmt::format(
        "SELECT lower(relname) FROM pg_catalog.pg_class WHERE relnamespace = {0} UNION SELECT "
        "lower(conname) FROM pg_catalog.pg_constraint WHERE connamespace = {0}",
        sql().text_literal(sql().quote(schema)) + "::regnamespace"));
  }

  // A table's indexes can be built side by side, and its constraints cannot.
  BuildSteps add_indexes(const TableName& table, const Schema& columns,
                         const std::vector<IndexDesign>& indexes) const override {
    BuildSteps steps = SchemaDialect::add_indexes(table, columns, indexes);
    for (const IndexDesign& index : indexes) {
      if (is_constraint(index)) steps.push_back(attach(table, index.name));
    }
    return steps;
  }

  BuildSteps add_foreign_keys(const TableName& table,
                              const std::vector<ForeignKeyDesign>& keys) const override {
    Names additions;
    Names checks;
    for (const ForeignKeyDesign& key : keys) {
      additions.push_back(fmt::format("ALTER TABLE {} ADD {} NOT VALID", sql().table(table),
                                      foreign_key_clause(key, sql().table(key.parent))));
      if (key.is_validated) checks.push_back(validation(table, key));
    }
    return {BuildStep::of(Stage::kConstraints, additions), BuildStep::of(Stage::kChecks, checks)};
  }

  BuildSteps complete(const TableName& table, const TableDesign& wanted,
                      const TableDesign& found) const override {
    BuildSteps steps;
    for (const IndexDesign& index : found.indexes) {
      if (index.kind == IndexDesign::Kind::kUnique &&
          std::ranges::any_of(wanted.indexes, [&index](const IndexDesign& other) {
            return other.kind == IndexDesign::Kind::kUniqueConstraint && covers(index, other);
          }))
        steps.push_back(attach(table, index.name));
    }
    Names checks;
    for (const ForeignKeyDesign& key : found.foreign_keys) {
      if (!key.is_validated &&
          std::ranges::any_of(wanted.foreign_keys, [&key](const ForeignKeyDesign& other) {
            return other.is_validated && is_same_link(key, other);
          }))
        checks.push_back(validation(table, key));
    }
    if (!checks.empty()) steps.push_back(BuildStep::of(Stage::kChecks, checks));
    return steps;
  }

 private:
  const WriteDialect& sql() const override { return dialect(); }
  std::string_view engine() const override { return "postgresql"; }

  static bool is_constraint(const IndexDesign& index) {
    return index.kind >= IndexDesign::Kind::kUniqueConstraint && index.descending.empty();
  }

  BuildStep attach(const TableName& table, const std::string& index) const {
    return BuildStep::of(Stage::kConstraints,
                         {fmt::format("ALTER TABLE {} ADD UNIQUE USING INDEX {}",
                                      sql().table(table), sql().quote(index))});
  }

  std::string validation(const TableName& table, const ForeignKeyDesign& key) const {
    return fmt::format("ALTER TABLE {} VALIDATE CONSTRAINT {}", sql().table(table),
                       sql().quote(key.name));
  }

  std::string function_sql(ColumnDefault::Kind kind, const Type& type, bool is_utc) const override {
    if (kind == ColumnDefault::Kind::kRandomUuid) return "gen_random_uuid()";
    if (!type.is_dated()) return "";
    if (kind == ColumnDefault::Kind::kToday) return "CURRENT_DATE";
    return is_utc && type.kind != kTimestampTz ? "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')"
                                               : "CURRENT_TIMESTAMP";
  }

  // An identity column must be an integer, and MySQL's unsigned bigint becomes a numeric.
  bool add_counter(NewTable& table, const Column& column, const Counter& counter) const override {
    const std::string options = fmt::format("INCREMENT BY {}", counter.step);
    const std::string name = sql().table(table.name);
    if (column.type.kind == kInteger) {
      // A load could not update any other column that is always generated.
      const bool is_always = counter.is_always && contains(table.key, column.name);
      table.clauses[column.name] += fmt::format(" GENERATED {} AS IDENTITY ({})",
                                                is_always ? "ALWAYS" : "BY DEFAULT", options);
    } else if (column.type.kind == kDecimal) {
      const std::string sequence =
          sql().table({table.name.schema, fmt::format("{}_{}_seq", utf8_prefix(table.name.name, 36),
                                                      utf8_prefix(column.name, 22))});
      table.after.push_back(fmt::format("CREATE SEQUENCE {} {} OWNED BY {}.{}", sequence, options,
                                        name, sql().quote(column.name)));
      table.after.push_back(fmt::format("ALTER TABLE {} ALTER {} SET DEFAULT nextval({})", name,
                                        sql().quote(column.name), sql().text_literal(sequence)));
    } else {
      return false;
    }
    table.after.push_back(fmt::format(
        "SELECT setval(seqrelid, {0}, false) FROM pg_catalog.pg_sequence WHERE seqrelid = "
        "pg_get_serial_sequence({1}, {2})::regclass AND {0} BETWEEN seqmin AND seqmax",
        counter.next, sql().text_literal(name), sql().text_literal(column.name)));
    return true;
  }
};

}  // namespace

const SchemaDialect& schema_dialect() {
  static const PostgresSchemaDialect instance;
  return instance;
}

}  // namespace floodmark::postgres
