// A table's name, in which each * outside double quotes stands for any characters.
#pragma once

#include "contract/connector.h"

namespace floodmark {

class TablePattern {
 public:
  // Whether the text has such a *. A query or a pipeline is never a pattern.
  static bool is_in(std::string_view text);
  // Returns a pattern that matches only this table.
  static std::string literal(const TableName& table);

  explicit TablePattern(std::string_view text);

  // A pattern without a schema matches in the source's default schema.
  bool matches(const ListedTable& table) const;
  // Makes a destination name, by replacing the stars with the source's schema and name.
  TableName filled_with(const TableName& source) const;

 private:
  TableName parts_;  // Each star is stored as NUL.
};

// Lists the source's tables, except floodmark's own.
std::vector<ListedTable> catalog_of(Connector& source);

}  // namespace floodmark
