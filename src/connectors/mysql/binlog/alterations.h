// Follows a table's columns through ALTER TABLE, from its stored definition to its current one. It
// accepts only what is sure to change no value, or what drift_between() reports.
#pragma once

#include "connectors/mysql/binlog/definition.h"

namespace floodmark::mysql::binlog {

// Whether the words define a foreign key that changes its table's rows.
bool has_cascade(const Words& words);

class Alterations {
 public:
  Alterations(Definition former, Definition current, Names key);

  const Definition& current() const { return current_; }
  // The table's columns at this point of the log.
  const Names& columns() const { return columns_; }
  // Whether the definitions differ, and no statement has said why. Each server has its own times.
  bool are_unexplained(bool is_same_server) const;

  void note_truncation() { has_statement_ = true; }
  // Takes the clauses of one statement. Returns why the rows must be compared, or "".
  std::string apply(Words clauses);

 private:
  bool apply_clause(Words clause);
  bool add(Words clause);
  bool add_column(Words words);
  bool drop(Words clause);
  bool modify(Words words);
  bool take_type(const DeclaredColumn& column, Words words);
  std::optional<std::size_t> stated_place(Words words, std::size_t otherwise);
  bool is_new_and_empty(std::string_view name) const;
  Names::iterator place_of(std::string_view name);

  Definition former_;
  Definition current_;
  Names key_;
  Names columns_;
  std::map<std::string, DeclaredType> types_;  // Theirs at this point, by name in lower case.
  bool has_statement_ = false;
};

}  // namespace floodmark::mysql::binlog
