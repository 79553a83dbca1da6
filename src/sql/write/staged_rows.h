// The statements that the write strategies are made of, over a staging table and a target table.
// Each runs at once, and returns the number of rows that it changed.
#pragma once

#include "sql/connection/connection.h"

namespace floodmark {

// The staging table's first column, which numbers the rows as they were read.
inline constexpr std::string_view kRowNumber = "_floodmark_row";

[[noreturn]] void fail_read_twice(const Names& key, const Names& values);
[[noreturn]] void fail_held_twice(const std::string& table, const Names& key, const Names& values);

// Returns the table's name for a statement that must leave its child tables' rows alone.
std::string own_rows(const Dialect& dialect, const TableName& name, const TableInfo& table);
// Whether inserts may be redirected to the table's children, which then count as a part of it.
inline bool passes_rows_on(const TableInfo& table) { return table.has_children && table.has_rules; }

class StagedRows {
 public:
  // `spec` has the types, cursor and scope as the target stores them. `table` is the target as it
  // was found, and all three must outlive this.
  StagedRows(SqlConnection& connection, const LoadSpec& spec, const TableInfo& table,
             const TableName& target, const TableName& staging);

  // Returns a name for another temporary table.
  TableName new_temporary();
  // A stored row whose key is in this table does not count as vanished.
  void spare(const TableName& keys) { spared_ = dialect_.table(keys); }
  // Drops the extra temporary tables that the statements have created.
  void finish();

  // These work on the staging table.

  // Call this after staging ChangedRows. It drops the deletes of keys that are also put. With
  // `has_null_keys`, every stored row with a NULL in its key counts as deleted.
  void settle_deletes(bool has_null_keys);
  // Keeps one row for each key: the one with the highest cursor, else the last.
  std::int64_t drop_repeated_keys();
  // Drops those of the first `rows` that the target holds already, one for each copy there.
  std::int64_t drop_existing(std::int64_t rows);

  // Fails if a key was staged twice.
  void check_staged_keys();

  // Fills the cells that LoadSpec::partial describes. Throws MissingBaseRow.
  void complete_partial_rows();

  // A SELECT of the target's current rows in scope, with the alias t.
  std::string select_current(const std::string& condition = "") const;
  // Fails if the target holds a staged key twice.
  void check_target_keys();
  std::int64_t count_rows();
  std::int64_t count_unstaged();

  // These work on the target. With validity columns, they see and create only current versions.

  std::int64_t delete_all();
  std::int64_t delete_matched();
  // Deletes the rows whose key was not read, or marks them if the spec says so. If changes were
  // staged, it takes the keys that they delete instead, and drops those changes from the staging
  // table.
  std::int64_t delete_unmatched();
  // With `spares_staged`, a row whose key was read stays.
  std::int64_t delete_cursor_values(bool spares_staged);

  // `reset` are further columns, which take their defaults.
  std::int64_t update_changed(const std::vector<StoredColumn>& reset);
  std::int64_t retire_changed();
  std::int64_t retire_unmatched();
  std::int64_t insert_all();
  std::int64_t insert_unmatched();
  // Counts the staged rows that are stamped as deleted in the target.
  std::int64_t count_returning();
  // Makes a version for each commit that changed a row. LoadSpec::versions describes the input.
  RowCounts apply_logged_versions();

  // These return the statements of update_changed() and the inserts, and run nothing. The first may
  // return "".
  std::string update_statement(const std::vector<StoredColumn>& reset) const;
  std::string insert_statement(bool only_unmatched, const std::string& condition = "");

  // From now on, the deletes only add their rows' primary keys to this table.
  void list_deletes_in(std::string gone) { gone_ = std::move(gone); }
  // Returns the target's name, for a SELECT, an UPDATE or a DELETE.
  const std::string& target() const { return target_; }
  // From now on, updates leave out the columns that are the same in every row.
  void skip_unchanged_columns();

  // Returns when the versions that were opened or closed begin or end, if there were any.
  const std::optional<Instant>& version_instant() const { return version_time_; }

 private:
  // The rows of one side of a multiset comparison.
  struct Side {
    std::string id;
    std::string from;  // A table with the alias r, and any WHERE.
  };

  std::string column(std::string_view alias, std::string_view name) const;
  const Type& type(const std::string& name) const;
  std::string is_null(std::string_view alias, const std::string& name) const;
  std::string key_terms(std::string_view alias) const;
  std::string same_key() const { return same_key(spec_.key, spec_.key); }
  // Compares these columns of t with those of s, as a key.
  std::string same_key(const Names& of_t, const Names& of_s) const;
  std::string differs(const Names& names) const;
  std::string is_staged(const std::string& condition = "") const;
  Names unmatched_conditions() const;
  std::string has_null_key() const;
  std::int64_t unstage_deletes(std::int64_t result);
  std::string is_current(std::string_view alias) const;
  std::string in_scope(std::string_view alias) const;
  Names staged_cursor_conditions(std::string_view alias, const std::string& staged);
  std::string paired_ids(const Side& left, const Names& right_froms, const Names& identity,
                         bool paired) const;
  std::vector<Row> of_a_repeated_key(const std::string& list, const std::string& from,
                                     std::string_view alias);
  bool has_repeated_key(const std::string& from, std::string_view alias);
  std::optional<Names> first_repeated_key(const std::string& from, std::string_view alias);
  Names changeable_columns() const;
  std::string update(Assignments assignments, bool joins_staging,
                     const std::string& condition) const;
  std::string detached(const std::string& select);
  std::int64_t unstage_where(const std::string& condition);
  std::int64_t unstage_rows(const std::string& numbers);
  std::int64_t retire_by_content(const std::string& id, const std::string& ids);
  std::int64_t delete_where(const std::string& condition);
  std::int64_t retire_where(const std::string& condition, bool joins_staging = false);
  std::string is_unspared() const;
  Assignments stamped(const std::string& name, const std::string& sql) const;
  std::int64_t soft_delete_where(const std::string& condition);
  std::string version_time();
  std::string time_literal(const Instant& instant) const;
  void stage_truncations(const std::vector<std::int64_t>& times);
  std::string neighbour(const std::string& name, End end) const;
  std::string first_of_each_key();
  void drop_idle_versions();

  SqlConnection& connection_;
  const WriteDialect& dialect_;
  const LoadSpec& spec_;
  const TableInfo& table_;
  std::string name_;
  std::string target_;  // The target's name in SELECT, UPDATE and DELETE.
  std::string inserted_;
  std::string staging_;
  Names stored_;  // The columns that the target gets.
  Names compared_;
  Names unchanged_;
  std::string temporary_stem_;
  std::string spared_;
  std::string gone_;
  std::optional<Instant> version_time_;
  bool deletes_null_keys_ = false;
  std::vector<TableName> temporaries_;
};

}  // namespace floodmark
