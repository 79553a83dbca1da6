#include "sql/connection/connection.h"

#include "base/failure.h"

namespace floodmark {

void SqlConnection::rename_column(const TableName& table, const std::string& from,
                                  const std::string& to) {
  execute(fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", dialect().table(table),
                      dialect().quote(from), dialect().quote(to)));
}

void SqlConnection::widen(const TableName& table, const Widening& widening) {
  const auto& [column, from, to] = widening;
  const std::string name = dialect().quote(column);
  execute(fmt::format("ALTER TABLE {} ALTER COLUMN {} TYPE {} USING {}", dialect().table(table),
                      name, to.native.name, dialect().convert(name, from, to)));
}

void SqlConnection::exchange(const TableName& /*built*/, const TableName& table) {
  refuse("table {} must be recreated, which cannot be done safely here. Drop it by hand.",
         to_string(table));
}

std::vector<std::int64_t> SqlConnection::execute_in_circle(
    const Names& statements, const std::vector<TableName>& /*tables*/) {
  std::vector<std::int64_t> counts;
  for (const std::string& sql : statements) counts.push_back(execute(sql));
  return counts;
}

Names SqlConnection::identities(const std::vector<TableName>& tables) {
  Names found;
  for (const TableName& table : tables)
    found.push_back(inspect(table).value_or(TableInfo{}).identity);
  return found;
}

std::string short_name(const TableName& table) {
  // FNV-1a, which unlike std::hash is the same in every build.
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : to_string(table))
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return fmt::format("{:016x}", hash);
}

}  // namespace floodmark
