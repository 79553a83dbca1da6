// What a load needs of the destination table: which columns to create, add or widen.
#pragma once

#include "contract/destination.h"
#include "sql/connection/connection.h"

namespace floodmark {

struct TablePlan {
  enum class Action : std::uint8_t { kCreate, kKeep, kRecreate };

  Action action = Action::kCreate;
  Schema
      loaded;    // The spec's columns, a hidden cursor included, with the types they are stored in.
  Schema added;  // For kKeep, those to add. Otherwise all the table's.
  Names primary_key;  // Of a table that is created.
  std::vector<Widening> widened;
  std::vector<StoredColumn> unread;  // Writable columns that the read lacks.
  std::vector<SchemaChange> changes;
};

// The closest type that the destination has for a column.
using StoredType = std::function<Type(const Column&)>;

// Makes the table as it will be after the spec's renames, which is what plan_table() takes.
void rename_columns(TableInfo& table, const LoadSpec& spec);

// Refuses drift that would lose or change a value.
TablePlan plan_table(const StoredType& stored_type, const NameRules& rules, const TableName& name,
                     const std::optional<TableInfo>& table, const LoadSpec& spec);

// Makes the spec speak of its columns as the table stores them. Refuses a scope or an interval that
// the table could not then delete by.
void adopt_stored_types(const Dialect& dialect, const TableName& table, const Schema& loaded,
                        LoadSpec& spec);

// Whether each of `part` is among `whole`.
bool names_within(const Names& part, const Names& whole, const NameRules& rules);

}  // namespace floodmark
