#pragma once

#include <map>

#include "connectors/postgres/client/dialect.h"
#include "floodmark/context.h"
#include "sql/sql_connector.h"

namespace floodmark::postgres {

using Settings = std::vector<std::pair<std::string, std::string>>;

// Returns the settings that make values print alike on every server. Each transaction sets them.
Settings transaction_settings(const Context& context, Purpose purpose);
std::string set_locally(const Settings& settings);

// The catalog and lock code runs its SQL through this, over libpq or over a driver.
class Queries {
 public:
  virtual ~Queries() = default;

  virtual const Context& context() const = 0;
  // `sql` may hold several statements.
  virtual void perform(const std::string& sql) = 0;
  // Each value comes as PostgreSQL prints it.
  virtual std::vector<Row> query(const std::string& sql) = 0;
  std::string scalar(const std::string& sql) { return cell(query(sql).at(0), 0); }
  // This is for a query that runs for many tables, and costs more to plan than to run. `values`
  // replace $1 and $2.
  virtual std::vector<Row> query_prepared(const std::string& sql, const Names& values) {
    return query(with_values(sql, values));
  }
  // Does the work in the open transaction, or else in one of its own.
  virtual void transact(const std::function<void()>& work) = 0;

  // This caches the server's default time zone. It is empty until clock() has asked.
  std::string& default_zone() { return default_zone_; }
  // This caches types by OID and modifier, but for enums and composite types, which can be altered.
  std::map<std::string, Type>& known_types() { return known_types_; }

 protected:
  static std::string with_values(const std::string& sql, const Names& values);

 private:
  std::string default_zone_;
  std::map<std::string, Type> known_types_;
};

}  // namespace floodmark::postgres
