// What a load needs of the destination table: which columns to create, add or widen.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

struct TablePlan {
  enum class Action : std::uint8_t { kCreate, kKeep, kRecreate };

  Action action = Action::kCreate;
  Schema loaded;      // The spec's columns, hidden ones included, with their stored types.
  Schema added;       // The columns to add for kKeep; otherwise all the table's columns.
  Names primary_key;  // Set only if the table is created.
  std::vector<Widening> widened;
  std::vector<StoredColumn> unread;  // Writable columns that the read lacks.
  std::vector<SchemaChange> changes;
};

// The closest type that the destination has for a column.
using StoredType = std::function<Type(const Column&)>;

// Applies the spec's renames to `table`. Call it before plan_table().
void rename_columns(TableInfo& table, const LoadSpec& spec);

// Refuses drift that would lose or change a value.
TablePlan plan_table(const StoredType& stored_type, const NameRules& rules, const TableName& name,
                     const std::optional<TableInfo>& table, const LoadSpec& spec);

// Gives the spec's columns, cursor and scope the types that the table stores. Refuses a scope or an
// interval by which the table could not then delete exactly.
void adopt_stored_types(const Dialect& dialect, const TableName& table, const Schema& loaded,
                        LoadSpec& spec);

// Returns lists of columns. The load can touch a stored row only if, in one of those lists, it has
// the values of a row that was read. Returns nullopt if the load can touch any row.
std::optional<std::vector<Names>> matched_columns(const LoadSpec& spec);

bool names_within(const Names& part, const Names& whole, const NameRules& rules);

}  // namespace floodmark
