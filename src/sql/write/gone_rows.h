// The rows that a load deletes from a table to which others refer. They are listed first, and each
// is deleted once nothing refers to it.
#pragma once

#include "sql/write/staged_rows.h"

namespace floodmark {

class GoneRows {
 public:
  // From now on, `staged` lists its deletes here. `key` is the table's primary key.
  GoneRows(SqlConnection& connection, StagedRows& staged, Names key,
           std::vector<Reference> references);

  // Call after the deletes are listed.
  void note_listed(std::int64_t rows) { left_ = rows; }
  bool is_empty() const { return left_ == 0; }

  // Returns whether it deleted any.
  bool delete_unreferenced();
  // Fails if deleting the rest would change rows that stay. `gone_from` returns the rows that
  // another table is about to delete, or null.
  void check_nothing_follows(const TableName& table,
                             const std::function<const GoneRows*(const TableName&)>& gone_from);
  std::string delete_statement() const;

 private:
  std::string is_in(const std::string& keys, std::string_view alias) const;
  std::string stored(const std::string& select);

  SqlConnection& connection_;
  const WriteDialect& dialect_;
  StagedRows& staged_;
  Names key_;
  std::vector<Reference> references_;
  std::string list_;
  std::int64_t left_ = 0;
};

}  // namespace floodmark
