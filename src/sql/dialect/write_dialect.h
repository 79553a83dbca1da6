// How one engine spells what a load needs, beyond what a read does.
#pragma once

#include "sql/dialect/dialect.h"

namespace floodmark {

// Columns, each with the SQL of its new value.
using Assignments = std::vector<std::pair<std::string, std::string>>;

class WriteDialect : public Dialect {
 public:
  // Types.

  // Like stored_type(), but for a part of a key of this many `columns`, which must fit an index.
  virtual Type key_type(const Type& type, std::size_t /*columns*/) const {
    return stored_type(type);
  }
  // False for a type that the bulk writer must stage as text, for the engine to parse.
  virtual bool writes_directly(const WireColumn& /*column*/) const { return true; }
  // Converts the values of a column that is widened.
  virtual std::string convert(const std::string& sql, const Type& from, const Type& to) const;
  // Any value as text, for a message.
  virtual std::string as_text(const std::string& sql) const { return "CAST(" + sql + " AS TEXT)"; }
  // The type of a text column in floodmark's own tables. `characters` is set for a key column.
  virtual std::string own_text(std::optional<int> /*characters*/) const { return "TEXT"; }

  // Comparing staged rows with stored ones.

  // Whether two values are not stored identically, NULLs included.
  virtual std::string differs(const std::string& a, const std::string& b, const Type& type) const;
  virtual std::string is_null(const std::string& sql, const Type& /*type*/) const {
    return sql + " IS NULL";
  }
  // A term of an ORDER BY, with NULLs last.
  virtual std::string descending(const std::string& sql) const { return sql + " DESC NULLS LAST"; }
  // Tells apart the rows of a table with these columns, within one statement.
  virtual std::string row_id(const std::string& alias, const Schema& columns) const = 0;

  // Statements.

  virtual TableName temporary(const std::string& name) const = 0;
  virtual std::string insert_into(const std::string& table, const std::string& columns) const;
  // The table gets the alias t. `joined` is empty, or another table with its alias.
  virtual std::string update(const std::string& table, const Assignments& assignments,
                             const std::string& joined, const std::string& condition) const;
  // The table gets the alias t.
  virtual std::string delete_from(const std::string& table, const std::string& condition) const;
  // Returns the start of a CREATE statement, up to the columns or the AS.
  virtual std::string create_staging(const TableName& staging) const {
    return "CREATE TEMPORARY TABLE " + quote(staging.name);
  }
  // Like create_staging(), but for a table that another session fills.
  virtual std::string create_part(const TableName& part) const {
    return "CREATE TABLE " + table(part);
  }
  // Readies a filled staging table for joins on `key`. Empty if nothing is needed.
  virtual std::string prepare_staging(const TableName& /*staging*/, const Schema& /*key*/) const {
    return "";
  }
  // Readies a table that is about to change; `column` is one that can be written.
  virtual std::string prepare_target(const TableName& /*target*/,
                                     const std::string& /*column*/) const {
    return "";
  }
  // An index on the key of a new history table's current rows. Empty if it would not pay.
  virtual std::string index_current(const TableName& /*target*/, const Schema& /*key*/,
                                    const std::string& /*valid_to*/) const {
    return "";
  }

 protected:
  // Returns a list such as: "alias"."a" = x, "alias"."b" = y
  std::string set_list(const Assignments& assignments, std::string_view alias = "") const;
};

}  // namespace floodmark
