#include "sql/schema/schema_dialect.h"

#include "base/failure.h"
#include "data/cell_text.h"
#include "data/number_text.h"

namespace floodmark {
namespace {

bool are_same_names(const Names& a, const Names& b) {
  return std::ranges::equal(a, b, [](const std::string& one, const std::string& other) {
    return equal_ignoring_case(one, other);
  });
}

}  // namespace

std::string NewTable::create_statement(const Dialect& dialect, const Names& key_now) const {
  Names parts;
  for (const auto& [column, type] : columns) {
    parts.emplace_back(trim(dialect.quote(column) + " " + type.native.name));
    if (clauses.contains(column)) parts.back() += clauses.at(column);
  }
  if (!key_now.empty())
    parts.push_back(fmt::format("PRIMARY KEY ({}{})", dialect.quote_all(key_now), in_key));
  return fmt::format("CREATE TABLE {} ({}){}", dialect.table(name), join(parts), options);
}

KeySizes exactly_indexed(const TableDesign& design) {
  KeySizes sizes;
  const auto add = [&sizes](const Names& columns) {
    for (const std::string& name : columns) sizes[name] = std::max(sizes[name], columns.size());
  };
  for (const IndexDesign& index : design.indexes) {
    if (index.is_unique()) add(index.columns);
  }
  for (const ForeignKeyDesign& key : design.foreign_keys) add(key.columns);
  return sizes;
}

BuildStep BuildStep::of(Stage stage, Names statements) {
  return {stage, [statements = std::move(statements)](SqlConnection& connection) {
            for (const std::string& sql : statements) connection.execute(sql);
          }};
}

bool covers(const IndexDesign& found, const IndexDesign& wanted) {
  return are_same_names(found.columns, wanted.columns) &&
         are_same_names(found.descending, wanted.descending) &&
         (found.is_unique() || !wanted.is_unique());
}

bool is_same_link(const ForeignKeyDesign& a, const ForeignKeyDesign& b) {
  return are_same_names(a.columns, b.columns) && a.parent == b.parent;
}

// Returns "" unless the column would hold exactly what a load of that value would give it.
std::string SchemaDialect::value_sql(const std::string& value, const Type& source,
                                     const Type& type) const {
  if (type.kind == kBoolean || source.kind == kBoolean) {
    const auto truth = try_parse_boolean(value);
    if (!truth) return "";
    if (type.kind == kBoolean) return *truth ? "TRUE" : "FALSE";
    return type.is_number() ? std::to_string(static_cast<int>(*truth)) : "";
  }
  if (source.is_nested() || source.kind == kBinary || source.kind == kGeometry ||
      type.kind == kBinary || type.is_nested())
    return "";
  try {
    if (type.is_number()) {
      canonical_text(type, value);
      if (!Decimal::try_parse(value)) return "";
      return type.native.is_text ? sql().text_literal(value) : value;
    }
    if (type.is_timestamp())
      return sql().text_literal(
          Instant::parse(value).text(type.kind == kTimestampTz && engine() != "mysql"));
    if (type.kind == kEnum && !contains(type.labels, value)) return "";
    const bool is_parsed = type.kind == kDate || type.kind == kTime || type.kind == kUuid ||
                           type.kind == kInterval || type.kind == kJson;
    return sql().text_literal(is_parsed ? canonical_text(type, value) : value);
  } catch (const BadValue&) {
    return "";
  }
}

void SchemaDialect::add_column(const TableDesign& design, const ColumnDesign& wanted,
                               NewTable& table) const {
  const Column column = *find_column(table.columns, wanted.name);
  const auto leave_out = [&](std::string_view what) {
    table.left_out.push_back(fmt::format("the {} of column \"{}\"", what, column.name));
  };
  if (wanted.not_null) table.clauses[column.name] += " NOT NULL";
  if (const auto& given = wanted.default_value) {
    std::string value;
    if (given->stands_alone && design.engine == engine() && same_native(wanted.type, column.type)) {
      value = "(" + given->sql + ")";
    } else if (given->kind == ColumnDefault::Kind::kValue) {
      value = value_sql(given->value, wanted.type, column.type);
    } else if (given->kind != ColumnDefault::Kind::kExpression) {
      const bool is_utc = given->kind == ColumnDefault::Kind::kUtcNow;
      value = function_sql(is_utc ? ColumnDefault::Kind::kNow : given->kind, column.type,
                           is_utc || wanted.type.kind == kTimestampTz);
    }
    value.empty() ? leave_out("default " + excerpt(given->sql, 200))
                  : void(table.clauses[column.name] += default_clause(value, column.type));
  }
  if (wanted.is_stamped_on_update && !stamp_on_update(table, column))
    leave_out("ON UPDATE CURRENT_TIMESTAMP");
  if (wanted.counter && !add_counter(table, column, *wanted.counter)) leave_out("identity");
  if (!wanted.comment.empty() && !add_comment(table, column.name, wanted.comment))
    leave_out("comment");
}

void SchemaDialect::apply(const TableDesign& design, NewTable& table) const {
  table.left_out = design.left_out;
  for (const ColumnDesign& column : design.columns) add_column(design, column, table);
  if (!design.comment.empty() && !add_comment(table, "", design.comment))
    table.left_out.emplace_back("the table's comment");
  for (const IndexDesign& index : design.indexes) {
    if (const std::string why = obstacle(index, table.columns); !why.empty())
      table.left_out.push_back(fmt::format("index {} ({})", index.name, why));
  }
  for (const ForeignKeyDesign& key : design.foreign_keys) {
    if (const std::string why = obstacle(key); !why.empty())
      table.left_out.push_back(fmt::format("foreign key {} ({})", key.name, why));
  }
}

bool SchemaDialect::add_comment(NewTable& table, const std::string& column,
                                const std::string& comment) const {
  table.after.push_back(fmt::format(
      "COMMENT ON {} {}{} IS {}", column.empty() ? "TABLE" : "COLUMN", sql().table(table.name),
      column.empty() ? "" : "." + sql().quote(column), sql().text_literal(comment)));
  return true;
}

std::string SchemaDialect::index_columns(const IndexDesign& index) const {
  Names parts;
  for (const std::string& name : index.columns)
    parts.push_back(sql().quote(name) + (contains(index.descending, name) ? " DESC" : ""));
  return join(parts);
}

std::string SchemaDialect::create_index(const TableName& table, const IndexDesign& index) const {
  return fmt::format("CREATE {}INDEX {} ON {} ({})", index.is_unique() ? "UNIQUE " : "",
                     sql().quote(index.name), sql().table(table), index_columns(index));
}

BuildSteps SchemaDialect::add_indexes(const TableName& table, const Schema& /*columns*/,
                                      const std::vector<IndexDesign>& indexes) const {
  BuildSteps steps;
  for (const IndexDesign& index : indexes)
    steps.push_back(BuildStep::of(BuildStep::Stage::kIndexes, {create_index(table, index)}));
  return steps;
}

std::string SchemaDialect::foreign_key_clause(const ForeignKeyDesign& key,
                                              const std::string& parent) const {
  constexpr std::array<std::string_view, 3> kTimings = {"", " DEFERRABLE",
                                                        " DEFERRABLE INITIALLY DEFERRED"};
  return fmt::format(
      "CONSTRAINT {} FOREIGN KEY ({}) REFERENCES {} ({}) ON DELETE {} ON UPDATE {}{}",
      sql().quote(key.name), sql().quote_all(key.columns), parent,
      sql().quote_all(key.parent_columns), key.on_delete, key.on_update,
      kTimings.at(static_cast<std::size_t>(key.timing)));
}

}  // namespace floodmark
