#include "sql/write/staging_table.h"

#include "base/failure.h"
#include "sql/write/table_changes.h"

namespace floodmark {

WireSchema as_staged(const WriteDialect& dialect, WireSchema columns) {
  for (WireColumn& column : columns) {
    if (!dialect.writes_directly(column))
      column.type.native = dialect.stored_type(Type::of(kText)).native;
  }
  return columns;
}

void create_staging(SqlConnection& connection, const TableName& table, const WireSchema& columns) {
  Schema declared;
  for (const WireColumn& column : columns) declared.push_back({column.name, column.type});
  const WriteDialect& dialect = connection.dialect();
  connection.stage(fmt::format("{} ({})", dialect.create_staging(table),
                               column_definitions(dialect, declared, {})));
}

void parse_staged(SqlConnection& connection, const TableName& table, const WireSchema& columns) {
  const WriteDialect& dialect = connection.dialect();
  Names casts;
  for (const WireColumn& column : columns) {
    if (dialect.writes_directly(column)) continue;
    const std::string name = dialect.quote(column.name);
    casts.push_back(fmt::format("ALTER COLUMN {} TYPE {} USING {}", name, column.type.native.name,
                                dialect.convert(name, Type::of(kText), column.type)));
  }
  if (!casts.empty())
    connection.execute(fmt::format("ALTER TABLE {} {}", dialect.table(table), join(casts)));
}

void stage_batch(SqlConnection& connection, const TableName& table, const WireSchema& columns,
                 const Batch& rows) {
  const WireSchema staged = as_staged(connection.dialect(), columns);
  create_staging(connection, table, staged);
  OneBatch stream(rows);
  connection.write(table, staged, stream);
  parse_staged(connection, table, columns);
}

}  // namespace floodmark
