#pragma once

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
};

}  // namespace floodmark::postgres
