#pragma once

#include <set>

#include "contract/connector_kind.h"

namespace floodmark {

// Gives out names that a destination accepts and can tell apart, even if it ignores letter case or
// turns schema.table into schema_table. A column's name is passed with no schema.
class DistinctNames {
 public:
  // `destination` is null if it is not known yet.
  DistinctNames(NameOf of, const ConnectorKind* destination) : of_(of), destination_(destination) {}

  // Keeps this name from being given out as a substitute for another.
  void reserve(const TableName& name);
  TableName take(const TableName& wanted);

 private:
  std::string allowed(std::string name) const;
  TableName outside_reserved_prefixes(TableName name) const;

  NameOf of_;
  const ConnectorKind* destination_;
  std::set<std::string> reserved_;
  std::set<std::string> taken_;
};

}  // namespace floodmark
