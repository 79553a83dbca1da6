// The DDL that carries out a TablePlan.
#pragma once

#include "sql/write/table_plan.h"

namespace floodmark {

// "a" TYPE, "b" TYPE, PRIMARY KEY ("a")
std::string column_definitions(const Dialect& dialect, const Schema& columns, const Names& key);

// Renames, adds and widens the columns of a table that is kept.
void alter_table(SqlConnection& connection, const TableName& table, const TablePlan& plan);

// Makes the table again by this definition, which has the `renamed` columns' new names.
void rebuild(SqlConnection& connection, const TableName& table, TableDefinition definition,
             const std::vector<Widening>& widened,
             const std::map<std::string, std::string>& renamed = {});

// A CREATE TABLE, CREATE INDEX or COMMENT ON COLUMN statement, with `quoted` for one column's name.
std::string with_column_name(const std::string& sql, const std::string& column,
                             const std::string& quoted);

// A CREATE TABLE statement with one column's type replaced, and all else as it was.
std::string with_column_type(const std::string& create, const std::string& column,
                             const std::string& type);

}  // namespace floodmark
