#pragma once

#include "sql/connection/reader.h"

namespace floodmark {

// Renders a Query against one relation. The dialect must outlive it.
class SelectBuilder {
 public:
  // `columns` are the relation's own: an item that is exactly one of them is quoted.
  SelectBuilder(const Dialect& dialect, const Relation& relation, Names columns);

  std::string select(const Query& query) const;
  Probe probe(const Query& query) const;
  // Selects the cursor's MIN and MAX.
  std::string bounds(const Query& query, const Cursor& cursor) const;

 private:
  std::string operand(const std::string& item) const;
  std::string head(const Query& query, const std::string& list) const;
  std::string column_list(const Query& query) const;
  std::string wide_row_hint(const Query& query) const;
  std::string condition(const Query& query) const;
  std::string condition(const Bucket& bucket) const;
  std::string condition(const Superseded& superseded, const std::string& filter) const;

  const Dialect* dialect_;
  std::string name_;
  std::string from_;
  Names columns_;
  bool is_table_;
};

}  // namespace floodmark
