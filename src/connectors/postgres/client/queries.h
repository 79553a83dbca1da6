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

// Statements that go to the server together, since each round trip costs a distant run dearly.
struct Bundle {
  std::string before;
  Names queries;
  Names values;  // They replace $1 and $2. Each query must use them all.
  // The queries run for many tables, and cost more to plan than to run.
  bool is_repeated = true;
  std::string after;  // It gives no rows.
};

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
  // Returns the rows of each query.
  virtual std::vector<std::vector<Row>> query_all(const Bundle& bundle);
  std::vector<Row> query_prepared(const std::string& sql, const Names& values) {
    return query_all({.queries = {sql}, .values = values}).at(0);
  }
  // Does the work in the open transaction, or else in one of its own.
  virtual void transact(const std::function<void()>& work) = 0;

  // This caches the server's default time zone. If it is empty, clock() asks.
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
