// The DDL that carries out a TablePlan.
#pragma once

#include "sql/write/table_plan.h"

namespace floodmark {

// Returns a list such as: "a" TYPE, "b" TYPE, PRIMARY KEY ("a")
std::string column_definitions(const Dialect& dialect, const Schema& columns, const Names& key);

// Renames, adds and widens the columns of a table that is kept.
void alter_table(SqlConnection& connection, const TableName& table, const TablePlan& plan);

// Recreates the table with its rows. The definition already has the `renamed` columns' new names.
void rebuild(SqlConnection& connection, const TableName& table, TableDefinition definition,
             const std::vector<Widening>& widened,
             const std::map<std::string, std::string>& renamed = {});

// Renames a column to `quoted` in a CREATE TABLE, CREATE INDEX or COMMENT ON COLUMN statement.
std::string with_column_name(const std::string& sql, const std::string& column,
                             const std::string& quoted);

// Replaces one column's type in a CREATE TABLE statement.
std::string with_column_type(const std::string& create, const std::string& column,
                             const std::string& type);

}  // namespace floodmark
