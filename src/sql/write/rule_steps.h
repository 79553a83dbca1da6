// Carries out a WriteRule on staged rows, in steps between which other tables' steps can run.
#pragma once

#include "sql/write/gone_rows.h"

namespace floodmark {

// What was staged, and into what kind of table it goes.
struct Staging {
  WriteRule rule;                   // The spec's rule, adjusted to the table.
  bool is_new = false;              // The load has created the table.
  bool key_is_unique = false;       // The table's own key keeps the spec's from repeating.
  std::vector<StoredColumn> reset;  // A changed row takes these columns' defaults.
  std::vector<Reference> linked;    // The references from the tables of this run.
  std::int64_t rows = 0;
  std::int64_t overlap_rows = 0;
  std::int64_t dropped = 0;  // The rows of a table that was recreated.
  // Set if only the differences were staged. It counts the rows that the table holds.
  std::optional<std::int64_t> compared;
};

class RuleSteps {
 public:
  // The references must outlive it.
  RuleSteps(SqlConnection& connection, const Context& context, const LoadSpec& spec,
            const TableInfo& table, TableName name, StagedRows& staged, Staging staging);

  const TableName& name() const { return name_; }
  const TableInfo& table() const { return table_; }
  const LoadSpec& spec() const { return spec_; }
  // Whether running it again from a half-changed table would give the same rows.
  bool is_repeatable() const;

  // Call these in order.

  // Deletes the rows that the rule removes, or only lists them in gone(), if that is not null.
  void remove();
  GoneRows* gone() { return gone_ ? &*gone_ : nullptr; }
  void write();
  // Fails if too many rows were removed from the table, which is named `shown`.
  RowCounts counts(const TableName& shown) const;

  // In place of write(), a caller may run these statements, and tell how many rows each changed.
  // Returns none if the rule needs more than an update and an insert.
  Names write_statements();
  void note_written(std::span<const std::int64_t> rows);

 private:
  bool is_keyed() const { return !spec_.key.empty() && spec_.rule.one_row_per_key(); }
  void remove_current();
  void remove_replaced();
  void drop_repeated_keys();
  void write_history();
  void insert_parents_first();

  SqlConnection& connection_;
  const Context& context_;
  const LoadSpec& spec_;
  const TableInfo& table_;
  TableName name_;
  StagedRows& staged_;
  Staging staging_;
  const WriteRule& rule_ = staging_.rule;
  std::optional<GoneRows> gone_;
  RowCounts counts_;
  std::int64_t held_ = 0;
  std::int64_t vanished_ = 0;   // These rows are gone for good, and not written again.
  std::int64_t returning_ = 0;  // These were stamped as deleted, and count as inserted.
};

}  // namespace floodmark
