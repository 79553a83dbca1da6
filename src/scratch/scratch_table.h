#pragma once

#include "sql/connection/connection.h"

namespace floodmark::lake {

// A table in a temporary DuckDB, for running SQL on files. It spills to disk past the memory limit.
class ScratchTable {
 public:
  ScratchTable(const Context& context, ErrorKind kind, const std::string& name,
               const Schema& columns);

  SqlConnection& connection() const { return *connection_; }
  const TableName& name() const { return name_; }
  // These have DuckDB's types, with the same layouts as the types given.
  const Schema& columns() const { return columns_; }
  void add(BatchStream& rows) const { connection_->write(name_, typed(columns_), rows); }
  // Stores a second copy of a column, read as another type. The rows must be in the same order.
  void add_reading(const Column& column, BatchStream& rows);
  bool has_reading(const Column& column) const { return readings_.contains(key_of(column)); }
  // Returns an expression for that copy, to use in a SELECT from the table.
  std::string select_reading(const Column& column) const;
  // The table as a Source, which from then on keeps it alive.
  std::unique_ptr<Source> to_source();

 private:
  static std::string key_of(const Column& column) {
    return to_string(column.type) + " " + column.name;
  }

  std::unique_ptr<SqlConnection> owned_;
  SqlConnection* connection_;
  TableName name_;
  Schema columns_;
  std::map<std::string, TableName> readings_;
};

}  // namespace floodmark::lake
