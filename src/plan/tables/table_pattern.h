// A table's name, in which each * outside double quotes stands for any characters.
#pragma once

#include "contract/connector.h"

namespace floodmark {

class TablePattern {
 public:
  // Whether the text has such a *, and is no query or pipeline.
  static bool is_in(std::string_view text);
  // The text that names just this table.
  static std::string literal(const TableName& table);

  explicit TablePattern(std::string_view text);

  // With no schema, it means the source's default one.
  bool matches(const ListedTable& table) const;
  // For a destination: with the source's schema and name in the places of the stars.
  TableName filled_with(const TableName& source) const;

 private:
  TableName parts_;  // With NUL for each star.
};

// Those that patterns can match: without floodmark's own.
std::vector<ListedTable> catalog_of(Connector& source);

}  // namespace floodmark
