// The statements that the write strategies are made of, over a staging table and a target table.
// Each runs at once, and returns the number of rows that it changed.
#pragma once

#include "contract/destination.h"
#include "sql/connection/connection.h"

namespace floodmark {

// The staging table's first column, which numbers the rows as they were read.
inline constexpr std::string_view kRowNumber = "_floodmark_row";

[[noreturn]] void fail_read_twice(const Names& key, const Names& values);
[[noreturn]] void fail_held_twice(const std::string& table, const Names& key, const Names& values);

// The table in a statement that must leave its children's rows alone.
std::string own_rows(const Dialect& dialect, const TableName& name, const TableInfo& table);
// Whether the rows that go into a table may land in its children, which then count as parts of it.
inline bool passes_rows_on(const TableInfo& table) { return table.has_children && table.has_rules; }

class StagedRows {
 public:
  // `spec` has the types, cursor and scope as the target stores them. `table` is the target as it
  // was found, and all three must outlive this.
  StagedRows(SqlConnection& connection, const LoadSpec& spec, const TableInfo& table,
             const TableName& target, const TableName& staging);

  // Drops the tables that the statements have made on the side.
  void finish();

  // On the staging table.

  // For the changes of ChangedRows. Drops the deletes of keys that are put too. With
  // `has_null_keys`, every stored row with a NULL in its key counts as deleted.
  void settle_deletes(bool has_null_keys);
  // Keeps, of each key, the row with the highest cursor, else the last.
  std::int64_t drop_repeated_keys();
  // Drops, as a multiset, those of the first `rows` that the target holds.
  std::int64_t drop_held(std::int64_t rows);

  // Fails if a key was staged twice.
  void check_staged_keys();

  // A SELECT of the target's current rows in scope, with the alias t.
  std::string select_held() const;
  // Fails if the target holds a staged key twice.
  void check_target_keys();
  std::int64_t count_rows();
  std::int64_t count_unstaged();

  // On the target. With validity columns, they see and make current versions only.

  std::int64_t delete_all();
  std::int64_t delete_matched();
  // A row is unmatched if the read lacks its key; or, given changes, if one deletes it. Those
  // changes then leave the staging table.
  std::int64_t delete_unmatched();
  std::int64_t delete_cursor_values();

  // `reset` are further columns, which take their defaults.
  std::int64_t update_changed(const std::vector<StoredColumn>& reset);
  std::int64_t retire_changed();
  std::int64_t retire_unmatched();
  std::int64_t insert_all();
  std::int64_t insert_unmatched();

 private:
  // The rows of one side of a multiset comparison.
  struct Side {
    std::string id;
    std::string from;  // With the alias r, and any WHERE.
  };

  std::string column(std::string_view alias, const std::string& name) const;
  const Type& type(const std::string& name) const;
  std::string key_terms(std::string_view alias) const;
  std::string same_key() const;
  std::string differs(const Names& names) const;
  std::string is_staged() const;
  std::string is_unmatched() const;
  std::string has_null_key() const;
  std::int64_t dropping_deletes(std::int64_t result);
  std::string is_current(std::string_view alias) const;
  std::string in_scope(std::string_view alias) const;
  Names staged_cursor_conditions(std::string_view alias, const std::string& staged);
  std::string paired_ids(const Side& left, const Names& right_froms, const Names& identity,
                         bool paired) const;
  std::optional<Names> first_repeated_key(const std::string& from, std::string_view alias);
  Names changeable_columns() const;
  std::string update(Assignments assignments, bool joins_staging,
                     const std::string& condition) const;
  std::string detached(const std::string& select);
  std::int64_t delete_staged(const std::string& numbers);
  std::int64_t retire_by_content(const std::string& id, const std::string& ids);
  std::int64_t delete_where(const std::string& condition);
  std::int64_t retire_where(const std::string& condition, bool joins_staging = false);
  std::int64_t insert(const std::string& rest);
  const std::string& version_time();

  SqlConnection& connection_;
  const WriteDialect& dialect_;
  const LoadSpec& spec_;
  const TableInfo& table_;
  std::string name_;
  std::string target_;  // To read, update and delete.
  std::string inserted_;
  std::string staging_;
  Names stored_;  // The columns that the target gets.
  std::string version_time_;
  bool deletes_null_keys_ = false;
  std::vector<TableName> aside_;
};

}  // namespace floodmark
