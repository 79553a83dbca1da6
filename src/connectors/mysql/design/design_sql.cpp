// The writing half of design.h.
#include "base/failure.h"
#include "connectors/mysql/client/types.h"
#include "connectors/mysql/design/design.h"
#include "sql/schema/schema_dialect.h"

namespace floodmark::mysql {
namespace {

bool is_stored_apart(const Type& type) {
  const std::string base = base_name(type);
  return base.ends_with("text") || base.ends_with("blob") || base == "json" ||
         type.kind == kGeometry;
}

std::string now_for(const Type& type, std::string_view function) {
  return type.size > 0 ? fmt::format("{}({})", function, type.size) : fmt::format("{}()", function);
}

// A foreign key's columns must have the types of those that they refer to.
void match_types(SqlConnection& connection, const TableName& table, const ForeignKeyDesign& key) {
  const auto type_of = [&connection](const TableName& name, const std::string& column) {
    const std::vector<StoredColumn> columns = connection.inspect(name).value().columns;
    return std::ranges::find(columns, column, &StoredColumn::name)->type;
  };
  for (std::size_t i = 0; i < key.columns.size(); ++i) {
    const Type ours = type_of(table, key.columns[i]);
    const Type theirs = type_of(key.parent, key.parent_columns[i]);
    if (ours.is_number() && !same_native(ours, theirs))
      connection.widen(table, {key.columns[i], ours, theirs});
  }
}

class MySqlSchemaDialect : public SchemaDialect {
 public:
  explicit MySqlSchemaDialect(const WriteDialect& dialect) : dialect_(dialect) {}

  std::string obstacle(const IndexDesign& index, const Schema& columns) const override {
    for (const std::string& name : index.columns) {
      const Type& type = find_column(columns, name)->type;
      if (base_name(type) == "json" || type.kind == kGeometry || type.is_nested())
        return fmt::format("MySQL cannot index \"{}\" so", name);
      if (index.is_unique() && is_stored_apart(type))
        return fmt::format("\"{}\" is too long for a unique index", name);
    }
    return "";
  }

  std::string obstacle(const ForeignKeyDesign& key) const override {
    if (key.timing == ForeignKeyDesign::Timing::kDeferred) return "MySQL cannot defer it";
    if (!key.is_validated) return "the source's rows need not satisfy it";
    return key.on_delete == "SET DEFAULT" || key.on_update == "SET DEFAULT"
               ? "MySQL has no SET DEFAULT"
               : "";
  }

  Names taken_names(SqlConnection& connection, const std::string& schema) const override {
    return connection.strings(
        "SELECT LOWER(constraint_name) FROM information_schema.referential_constraints WHERE "
        "constraint_schema = " +
        sql().text_literal(schema));
  }
  bool names_indexes_by_table() const override { return true; }

  // One statement builds them all in one scan, and a second would wait for its lock.
  BuildSteps add_indexes(const TableName& table, const Schema& columns,
                         const std::vector<IndexDesign>& indexes) const override {
    constexpr int kKeyCharacters = 760;
    Names additions;
    for (const IndexDesign& index : indexes) {
      const int room = kKeyCharacters / static_cast<int>(index.columns.size());
      Names parts;
      for (const std::string& name : index.columns) {
        const Type& type = find_column(columns, name)->type;
        const bool is_cut = !index.is_unique() &&
                            (is_stored_apart(type) || (type.kind == kText && type.size > room));
        parts.push_back(sql().quote(name) +
                        (is_cut ? fmt::format("({})", std::min(room, 191)) : "") +
                        (contains(index.descending, name) ? " DESC" : ""));
      }
      additions.push_back(fmt::format("ADD {}INDEX {} ({})", index.is_unique() ? "UNIQUE " : "",
                                      sql().quote(utf8_prefix(index.name, 64)), join(parts)));
    }
    return {BuildStep::of(BuildStep::Stage::kIndexes, {alter(table, additions)})};
  }

  BuildSteps add_foreign_keys(const TableName& table,
                              const std::vector<ForeignKeyDesign>& keys) const override {
    Names additions;
    for (ForeignKeyDesign key : keys) {
      key.timing = ForeignKeyDesign::Timing::kImmediate;
      additions.push_back("ADD " + foreign_key_clause(key, sql().table(key.parent)));
    }
    const auto match = [table, keys](SqlConnection& connection) {
      for (const ForeignKeyDesign& key : keys) match_types(connection, table, key);
    };
    return {{BuildStep::Stage::kConstraints, match},
            BuildStep::of(BuildStep::Stage::kConstraints, {alter(table, additions)})};
  }

 private:
  const WriteDialect& sql() const override { return dialect_; }
  std::string_view engine() const override { return "mysql"; }

  std::string alter(const TableName& table, const Names& changes) const {
    return fmt::format("ALTER TABLE {} {}", sql().table(table), join(changes));
  }

  // MySQL's own UUID() is made from the time, so none stands for a random one.
  std::string function_sql(ColumnDefault::Kind kind, const Type& type, bool is_utc) const override {
    if (kind == ColumnDefault::Kind::kRandomUuid || !type.is_dated()) return "";
    if (kind == ColumnDefault::Kind::kToday || type.kind == kDate) return "(CURRENT_DATE)";
    return is_utc && type.kind != kTimestampTz ? "(" + now_for(type, "UTC_TIMESTAMP") + ")"
                                               : now_for(type, "CURRENT_TIMESTAMP");
  }

  std::string default_clause(const std::string& value, const Type& type) const override {
    return " DEFAULT " + (is_stored_apart(type) ? "(" + value + ")" : value);
  }

  bool stamp_on_update(NewTable& table, const Column& column) const override {
    if (!column.type.is_timestamp()) return false;
    table.clauses[column.name] += " ON UPDATE " + now_for(column.type, "CURRENT_TIMESTAMP");
    return true;
  }

  bool add_counter(NewTable& table, const Column& column, const Counter& counter) const override {
    if (!base_name(column.type).ends_with("int") || counter.step != 1 || table.key.empty() ||
        table.key[0] != column.name)
      return false;
    table.clauses[column.name] += " AUTO_INCREMENT";
    table.options += fmt::format(" AUTO_INCREMENT = {}", std::max<std::int64_t>(counter.next, 1));
    return true;
  }

  // A table's comment must also have room for its identity.
  bool add_comment(NewTable& table, const std::string& column,
                   const std::string& comment) const override {
    if (utf8_length(comment) > (column.empty() ? 2000 : 1024)) return false;
    (column.empty() ? table.options : table.clauses[column]) +=
        " COMMENT " + sql().text_literal(comment);
    return true;
  }

  const WriteDialect& dialect_;
};

}  // namespace

std::unique_ptr<SchemaDialect> make_schema_dialect(const WriteDialect& dialect) {
  return std::make_unique<MySqlSchemaDialect>(dialect);
}

}  // namespace floodmark::mysql
