#pragma once

#include <map>

#include "connectors/postgres/dialect.h"
#include "floodmark/context.h"
#include "sql/reader.h"

namespace floodmark::postgres {

// What the catalog and the locks need of a session, whether it is libpq's or a driver's.
class Queries {
 public:
  virtual ~Queries() = default;

  virtual const Context& context() const = 0;
  // It may hold several statements.
  virtual void perform(const std::string& sql) = 0;
  // With each value as PostgreSQL prints it.
  virtual std::vector<Row> query(const std::string& sql) = 0;
  // For one that is asked of many tables, and costs more to plan than to run. $1 and $2 are
  // `values`.
  virtual std::vector<Row> query_often(const std::string& sql, const Names& values) {
    return query(with_values(sql, values));
  }

  // By OID and modifier, which mean the same for as long as the session lasts.
  std::map<std::string, Type>& known_types() { return known_types_; }

 protected:
  static std::string with_values(const std::string& sql, const Names& values) {
    const Names pieces = split(sql, '$');
    std::string whole = pieces.at(0);
    for (std::size_t i = 1; i < pieces.size(); ++i)
      whole += dialect().text_literal(values.at(pieces[i].at(0) - '1')) + pieces[i].substr(1);
    return whole;
  }

 private:
  std::map<std::string, Type> known_types_;
};

}  // namespace floodmark::postgres
