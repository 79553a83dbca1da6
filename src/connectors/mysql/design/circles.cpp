#include "connectors/mysql/design/circles.h"

#include <mysqld_error.h>

#include "base/failure.h"
#include "connectors/mysql/client/errors.h"

namespace floodmark::mysql {
namespace {

bool is_about_foreign_key(const ServerError& error) {
  constexpr unsigned kCascadeTooDeep = 3008;
  constexpr std::array<unsigned, 6> kCodes = {ER_NO_REFERENCED_ROW,   ER_ROW_IS_REFERENCED,
                                              ER_NO_REFERENCED_ROW_2, ER_ROW_IS_REFERENCED_2,
                                              ER_GET_ERRMSG,          kCascadeTooDeep};
  return std::ranges::count(kCodes, error.code()) > 0;
}

// The read locks the parents, as the server's own check would.
void check_reference(SqlConnection& connection, const TableName& parent,
                     const Reference& reference) {
  const WriteDialect& dialect = connection.dialect();
  Names equal;
  Names orphaned = {dialect.quote_all({reference.columns.at(0)}, "t") + " IS NULL"};
  for (std::size_t i = 0; i < reference.columns.size(); ++i) {
    const std::string own = dialect.quote_all({reference.from_columns[i]}, "r");
    equal.push_back(own + " = " + dialect.quote_all({reference.columns[i]}, "t"));
    orphaned.push_back(own + " IS NOT NULL");
  }
  const std::int64_t rows = connection.count(fmt::format(
      "SELECT COUNT(*) FROM {} AS r LEFT JOIN {} AS t ON {} WHERE {} LOCK IN SHARE MODE",
      dialect.table(reference.from), dialect.table(parent), all_of(equal), all_of(orphaned)));
  if (rows == 0) return;
  fail(ErrorKind::kData,
       "{} rows of {} would break its foreign key on ({}), since {} lacks their parents. Load both "
       "tables in one run, or fix the rows.",
       rows, to_string(reference.from), join(reference.from_columns), to_string(parent));
}

void check_foreign_keys(CatalogConnection& connection, const std::vector<TableName>& tables) {
  const auto is_changed = [&tables](const TableName& table) {
    return std::ranges::count(tables, table) > 0;
  };
  std::vector<TableName> parents = tables;
  for (const auto& [child, parent] : connection.links()) {
    if (is_changed(child) && std::ranges::count(parents, parent) == 0) parents.push_back(parent);
  }
  for (const TableName& parent : parents) {
    const TableInfo table = connection.inspect(parent).value();
    for (const Reference& reference : table.references) {
      if (is_changed(parent) || is_changed(reference.from))
        check_reference(connection, parent, reference);
    }
  }
}

}  // namespace

std::vector<std::int64_t> execute_in_circle(CatalogConnection& connection, const Names& statements,
                                            const std::vector<TableName>& tables) {
  connection.execute("SAVEPOINT floodmark_circle");
  try {
    return connection.SqlConnection::execute_in_circle(statements, tables);
  } catch (const ServerError& error) {
    if (!is_about_foreign_key(error)) throw;
  }
  // A session whose load fails is closed, so the setting needs no undoing then.
  connection.execute("ROLLBACK TO SAVEPOINT floodmark_circle");
  connection.execute("SET foreign_key_checks = 0");
  std::vector<std::int64_t> rows = connection.SqlConnection::execute_in_circle(statements, tables);
  connection.execute("SET foreign_key_checks = 1");
  check_foreign_keys(connection, tables);
  return rows;
}

}  // namespace floodmark::mysql
