#include "sql/dialect/write_dialect.h"

#include "base/failure.h"

namespace floodmark {

std::string WriteDialect::convert(const std::string& sql, const Type& /*from*/,
                                  const Type& to) const {
  return fmt::format("CAST({} AS {})", sql, to.native.name);
}

std::string WriteDialect::differs(const std::string& a, const std::string& b,
                                  const Type& type) const {
  return fmt::format("{} IS DISTINCT FROM {}", exact(a, type), exact(b, type));
}

std::string WriteDialect::insert_into(const std::string& table, const std::string& columns) const {
  return fmt::format("INSERT INTO {} ({})", table, columns);
}

std::string WriteDialect::update(const std::string& table, const Assignments& assignments,
                                 const std::string& joined, const std::string& condition) const {
  return fmt::format("UPDATE {} AS t SET {}{}{}", table, set_list(assignments),
                     joined.empty() ? "" : " FROM " + joined, where(condition));
}

std::string WriteDialect::delete_from(const std::string& table,
                                      const std::string& condition) const {
  return "DELETE FROM " + table + (condition.empty() ? "" : " AS t WHERE " + condition);
}

std::string WriteDialect::set_list(const Assignments& assignments, std::string_view alias) const {
  Names terms;
  for (const auto& [name, value] : assignments)
    terms.push_back(quote_all({name}, alias) + " = " + value);
  return join(terms);
}

}  // namespace floodmark
