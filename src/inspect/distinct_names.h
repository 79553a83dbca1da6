#pragma once

#include <set>

#include "contract/connector_kind.h"
#include "floodmark/systems.h"

namespace floodmark {

// Gives out names that a destination takes and keeps apart. They differ in more than letter case,
// also where schema.table becomes schema_table. A column's name is one with no schema.
class DistinctNames {
 public:
  // `destination` is null if it is not known yet.
  DistinctNames(NameOf of, const ConnectorKind* destination) : of_(of), destination_(destination) {}

  // So that no other is given this one in place of its own.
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
