#include "sql/write/shared_parts.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "sql/write/table_changes.h"
#include "sql/write/written_rows.h"

namespace floodmark {
namespace {

std::string part_prefix(const TableName& target) {
  return fmt::format("_floodmark_part_{}_", short_name(target));
}

}  // namespace

// A receipt is the part's own name, a space, and its number of rows.
std::string stage_part(SqlConnection& connection, const TableName& target,
                       const WireSchema& columns, BatchStream& rows) {
  const WriteDialect& dialect = connection.dialect();
  const std::string id = random_id().substr(0, 24);
  const TableName part{target.schema, part_prefix(target) + id};
  Schema stored;
  for (const WireColumn& column : columns) stored.push_back({column.name, column.type});
  connection.ensure_schema(target.schema);
  connection.execute("BEGIN");
  connection.execute(
      fmt::format("{} ({})", dialect.create_part(part), column_definitions(dialect, stored, {})));
  std::int64_t count = 0;
  WrittenRows counted(rows, columns, count);
  connection.write(part, columns, counted);
  connection.commit();
  return fmt::format("{} {}", id, count);
}

std::int64_t adopt_part(SqlConnection& connection, const TableName& target,
                        const std::string& receipt, const TableName& into,
                        std::optional<std::int64_t> rows_before) {
  const WriteDialect& dialect = connection.dialect();
  const Names words = split(receipt, ' ');
  const TableName part{target.schema, part_prefix(target) + words.at(0)};
  const std::int64_t rows = parse_integer(words.at(1));
  const std::string number =
      rows_before ? fmt::format("{} + ROW_NUMBER() OVER (), ", *rows_before) : "";
  if (!connection.inspect(part) ||
      connection.execute(fmt::format("INSERT INTO {} SELECT {}* FROM {}", dialect.table(into),
                                     number, dialect.table(part))) != rows)
    fail(ErrorKind::kDestination,
         "rows that an executor staged for {} are not there. The executors must reach the driver's "
         "database, and no other run may load the table meanwhile.",
         to_string(target));
  return rows;
}

void drop_parts(SqlConnection& connection, const TableName& target) {
  for (const TableName& table : connection.tables()) {
    if (table.schema == target.schema && table.name.starts_with(part_prefix(target)))
      connection.execute("DROP TABLE " + connection.dialect().table(table));
  }
}

}  // namespace floodmark
