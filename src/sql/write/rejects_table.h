// The table that --rejects names. Any number of tables may share it.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

class RejectsTable {
 public:
  // Refuses a table of that name with other columns. A name with no schema gets that of `loaded`.
  RejectsTable(SqlConnection& connection, TableName name, TableName loaded);

  // Creates the table if need be, and stages the rows. It runs all the DDL that store() needs.
  void stage(const std::vector<Reject>& rejects);
  // Adds those that the table lacks.
  void store();
  // Deletes the loaded table's rejects, if the table exists.
  void forget();

 private:
  Schema columns() const;

  SqlConnection& connection_;
  const WriteDialect& dialect_;
  TableName name_;
  TableName loaded_;
  bool exists_ = false;
  std::optional<TableName> staged_;
};

}  // namespace floodmark
