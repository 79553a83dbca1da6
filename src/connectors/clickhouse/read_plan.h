// Finds the tables that a SELECT reads, through views and Merge and Distributed tables.
#pragma once

#include "connectors/clickhouse/connection.h"

namespace floodmark::clickhouse {

struct ReadTable {
  TableName name;
  std::string engine;
  bool is_final = false;

  bool is_replicated() const { return engine.starts_with("Replicated"); }
  // Whether the engine keeps replaced, cancelled or unsummed rows until a merge.
  bool merges_rows() const;
};

struct ReadPlan {
  std::vector<ReadTable> tables;  // Tables hidden from this user are left out.
  bool reads_other_servers = false;
  bool has_row_policy = false;
};

// `named` is the SELECT's table, if known. It is needed since EXPLAIN omits empty tables.
ReadPlan plan_of(Connection& connection, const std::string& select, const TableName* named);

// Whether a row policy or a filter in the profile hides rows of this table from this user.
bool hides_rows(Connection& connection, const TableName& table);

// Strips the prefix Replicated or Shared.
std::string_view plain_engine(std::string_view engine);

}  // namespace floodmark::clickhouse
