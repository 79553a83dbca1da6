#include "connectors/clickhouse/read_plan.h"

#include "base/failure.h"
#include "connectors/clickhouse/dialect.h"

namespace floodmark::clickhouse {
namespace {

constexpr std::string_view kReadStep = "ReadFromMergeTree (";

// Strips the tree drawing from a line of EXPLAIN.
std::string step_in(const std::string& line) {
  return {std::ranges::find_if(line, is_upper), line.end()};
}

bool is_row_policy(const std::string& step) {
  return step.starts_with("Row level filter") || contains(step, "Row-level security filter");
}

// EXPLAIN omits an empty table, which may be a replica that has fetched nothing yet. Returns each
// such table that a view or a query could be reading, as database.table.
std::vector<Row> empty_replicas(Connection& connection, const TableName* named) {
  const TableName table = named != nullptr ? *named : TableName{connection.settings().database, ""};
  return connection.query(fmt::format(
      "SELECT concat(database, '.', name) FROM system.tables WHERE database = {0} AND engine "
      "LIKE 'Replicated%' AND total_rows = 0 AND {1} NOT IN (SELECT name FROM system.tables "
      "WHERE database = {0} AND engine LIKE '%MergeTree')",
      text(table.schema), text(table.name)));
}

}  // namespace

std::string_view plain_engine(std::string_view engine) {
  for (const std::string_view prefix : {"Replicated", "Shared"}) {
    if (engine.starts_with(prefix)) engine.remove_prefix(prefix.size());
  }
  return engine;
}

bool ReadTable::merges_rows() const {
  return engine.ends_with("MergeTree") && plain_engine(engine) != "MergeTree";
}

ReadPlan plan_of(Connection& connection, const std::string& select, const TableName* named) {
  ReadPlan plan;
  bool reads_empty_table = false;
  std::vector<std::pair<std::string, bool>> reads;  // Each is {database.table, is_final}.
  // EXPLAIN needs only the right to run the query.
  for (const std::string& line : connection.lines("EXPLAIN actions = 1 " + select)) {
    const std::string step = step_in(line);
    if (step.starts_with(kReadStep))
      reads.emplace_back(step.substr(kReadStep.size(), step.size() - kReadStep.size() - 1), false);
    if (step == "FINAL: 1" && !reads.empty()) reads.back().second = true;
    plan.reads_other_servers = plan.reads_other_servers || step.starts_with("ReadFromRemote");
    reads_empty_table = reads_empty_table || step.starts_with("ReadNothing");
    plan.has_row_policy = plan.has_row_policy || is_row_policy(step);
  }
  Names wanted;
  for (const auto& [name, is_final] : reads) wanted.push_back(text(name));
  if (named != nullptr) wanted.push_back(text(named->schema + "." + named->name));
  if (reads_empty_table) {
    for (const Row& row : empty_replicas(connection, named)) wanted.push_back(text(cell(row, 0)));
  }
  if (wanted.empty()) return plan;
  for (const Row& row : connection.query(
           fmt::format("SELECT database, name, engine FROM system.tables WHERE concat(database, "
                       "'.', name) IN ({})",
                       join(wanted)))) {
    const std::pair without_final{cell(row, 0) + "." + cell(row, 1), false};
    plan.tables.push_back({{cell(row, 0), cell(row, 1)},
                           cell(row, 2),
                           std::ranges::find(reads, without_final) == reads.end()});
  }
  return plan;
}

// The query has no WHERE, so any filter in its plan hides rows.
bool hides_rows(Connection& connection, const TableName& table) {
  const auto plan = connection.query_if_allowed("EXPLAIN actions = 1, optimize = 0 SELECT 1 FROM " +
                                                dialect().table(table));
  return plan && std::ranges::any_of(*plan, [](const Row& row) {
           const std::string step = step_in(cell(row, 0));
           return is_row_policy(step) || step == "Filter" || step.starts_with("Filter (");
         });
}

}  // namespace floodmark::clickhouse
