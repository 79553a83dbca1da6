#include "base/failure.h"
#include "data/time_text.h"
#include "floodmark/hwm.h"
#include "sql/sql_connector.h"

namespace floodmark {
namespace {

constexpr int kStoreFormat = 1;

std::string columns_in(const WriteDialect& dialect) {
  return fmt::format(
      "name {0} NOT NULL PRIMARY KEY, format_version INTEGER NOT NULL, expression {1} NOT NULL, "
      "entity {1} NOT NULL, description {1} NOT NULL, value_type {1}, value {1}, updated_at {1} "
      "NOT NULL",
      dialect.own_text(768), dialect.own_text(std::nullopt));
}

std::unique_ptr<SqlConnection> connect(Connector& connector, Purpose purpose) {
  auto* sql = dynamic_cast<SqlConnector*>(&connector);
  if (sql == nullptr) refuse("SqlHwmStore needs a SQL database. Use YamlHwmStore.");
  return sql->connect(purpose);
}

std::optional<Hwm> read_mark(SqlConnection& connection, const TableName& table,
                             const std::string& name) {
  const WriteDialect& dialect = connection.dialect();
  const auto rows =
      connection.query(fmt::format("SELECT format_version, expression, entity, description, "
                                   "value_type, value FROM {} WHERE name = {}",
                                   dialect.table(table), dialect.text_literal(name)));
  if (rows.empty()) return std::nullopt;
  const Row& row = rows[0];
  try {
    if (cell(row, 0) != std::to_string(kStoreFormat))
      refuse("it has format {}, and this floodmark reads format {}", cell(row, 0), kStoreFormat);
    Hwm mark{.name = name,
             .expression = cell(row, 1),
             .entity = cell(row, 2),
             .description = cell(row, 3)};
    if (row[4] || row[5]) mark.kind = parse_value_kind(cell(row, 4));
    if (row[5]) mark.value = Value::parse(mark.kind.value(), cell(row, 5));
    return mark;
  } catch (const Error& error) {
    fail(ErrorKind::kData,
         "the mark {} in table {} cannot be used: {}. Fix its row, or delete it to read from the "
         "start.",
         name, to_string(table), error.what());
  }
}

}  // namespace

SqlHwmStore::SqlHwmStore(Connection connection, std::string table)
    : connection_(std::move(connection)), table_(std::move(table)) {}

std::optional<Hwm> SqlHwmStore::get(const std::string& name) {
  const auto connection = connect(*connection_.connector_, Purpose::kInspect);
  const TableName table = connection->resolve(TableName::parse(table_));
  return connection->inspect(table) ? read_mark(*connection, table, name) : std::nullopt;
}

// The table's lock makes the comparison and the swap one step.
void SqlHwmStore::save(const Hwm& mark, const std::optional<Value>& expected) {
  const auto connection = connect(connection_.for_writing(), Purpose::kWrite);
  const WriteDialect& dialect = connection->dialect();
  const TableName table = connection->resolve(TableName::parse(table_));
  connection->begin_load({table});
  connection->ensure_schema(table.schema);
  connection->ensure_shared_table(table, columns_in(dialect));
  std::optional<std::string> stored_text;
  for (const Row& row :
       connection->query(fmt::format("SELECT value FROM {} WHERE name = {}", dialect.table(table),
                                     dialect.text_literal(mark.name))))
    stored_text = row[0];
  check_unchanged(mark.name, read_mark(*connection, table, mark.name), expected);
  const auto text = [&dialect](std::string_view value) { return dialect.text_literal(value); };
  const auto kind = mark.value ? mark.value->kind() : mark.kind;
  // Matching the value too makes the INSERT fail after a competing save, if the engine has no lock.
  connection->execute(fmt::format("DELETE FROM {} WHERE name = {} AND value {}",
                                  dialect.table(table), text(mark.name),
                                  stored_text ? "= " + text(*stored_text) : "IS NULL"));
  connection->execute(
      fmt::format("INSERT INTO {} (name, format_version, expression, entity, description, "
                  "value_type, value, updated_at) VALUES ({}, {}, {}, {}, {}, {}, {}, {})",
                  dialect.table(table), text(mark.name), kStoreFormat, text(mark.expression),
                  text(mark.entity), text(mark.description), kind ? text(to_string(*kind)) : "NULL",
                  mark.value ? text(mark.value->text()) : "NULL", text(Instant::now().text(true))));
  connection->commit();
}

}  // namespace floodmark
