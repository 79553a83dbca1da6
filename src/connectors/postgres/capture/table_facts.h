// Reads what change capture must know of some tables, in one statement that waits for no lock.
#pragma once

#include "connectors/postgres/capture/definition.h"
#include "connectors/postgres/client/session.h"

namespace floodmark::postgres {

// How a publication carries a table.
struct Membership {
  bool exists = false;  // The publication does.
  bool has_table = false;
  bool has_ancestor = false;  // It sends the table's changes under another table's name.
  bool is_via_root = false;
  bool has_row_filter = false;
  bool has_generated_columns = false;
  std::set<int> columns;  // Empty: all.
};

struct CaptureFacts {
  Definition definition;  // Its id is 0 if there is no such table.
  std::string owner;
  bool is_table = false;  // It and any partitions are ordinary tables in the heap.
  bool is_partitioned = false;
  bool is_logged = true;
  bool is_owned = false;  // By this role, or by one that it belongs to.
  bool may_select = false;
  bool has_row_security = false;  // A policy applies to this role.
  bool has_children = false;
  bool has_triggers = false;
  char identity = 'n';  // As in pg_class.relreplident.
  bool partitions_have_identity = true;
  Names primary_key;
  Names identity_index;
  std::vector<Names> unique;
  std::map<std::string, char> generated;  // As in pg_attribute.attgenerated.
  std::string odd_type;  // One that has no binary form, or whose text depends on the catalog.
  Membership membership;
};

// The names must be resolved. `publication` may be empty.
std::vector<CaptureFacts> capture_facts(Session& session, const std::vector<TableName>& tables,
                                        const std::string& publication);

}  // namespace floodmark::postgres
