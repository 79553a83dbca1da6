#include "connectors/clickhouse/replicas.h"

#include "base/failure.h"
#include "connectors/clickhouse/dialect.h"
#include "data/number_text.h"

namespace floodmark::clickhouse {
namespace {

using namespace std::chrono_literals;

std::string first_cell(const std::vector<Row>& rows) {
  return rows.empty() ? "" : cell(rows[0], 0);
}

// A table in a Replicated database is swapped on every shard, but its rows would go to one.
void check_has_one_shard(Connection& connection, const std::string& database) {
  const std::string shards = first_cell(connection.query(
      "SELECT uniqExact(shard_num) FROM system.clusters WHERE cluster = " + text(database)));
  if (parse_integer(shards) > 1)
    refuse(
        "database {} has {} shards, and floodmark can load only one safely. Load into a "
        "database with one shard.",
        database, shards);
}

// A row of system.replicas, which is polled since SYSTEM SYNC REPLICA needs a grant. A replica
// first copies the shared log to its queue, and then runs the queue.
struct Progress {
  bool is_cut_off;
  std::int64_t log_end;
  std::int64_t log_copied;
  std::int64_t now;
  std::int64_t oldest_waiting;  // The time of the oldest entry that changes rows; 0 if none.
};

std::optional<Progress> progress_of(Connection& connection, const TableName& table, Access access) {
  const auto rows = connection.query_if_allowed(fmt::format(
      "SELECT is_readonly OR is_session_expired OR zookeeper_exception != '', log_max_index, "
      "log_pointer, toUInt32(now()), arrayMin(arrayFilter(t -> t > 0, [if(inserts_in_queue > 0, "
      "greatest(toUInt32(inserts_oldest_time), 1), 0), if({:d} AND part_mutations_in_queue > 0, "
      "toUInt32(part_mutations_oldest_time), 0), if(queue_size > inserts_in_queue + "
      "merges_in_queue + part_mutations_in_queue, toUInt32(queue_oldest_time), 0)])){}",
      access == Access::kWrite, from_system("replicas", table)));
  if (!rows || rows->empty()) return std::nullopt;
  const auto number = [&](std::size_t i) { return parse_integer(cell(rows->front(), i)); };
  return Progress{number(0) != 0, number(1), number(2), number(3), number(4)};
}

}  // namespace

Replication Replication::of(Connection& connection, const TableName& table) {
  if (connection.query_settings().has_shared_storage()) return {Kind::kSharedStorage, true};
  const std::string select = fmt::format(
      "SELECT (SELECT any(engine) FROM system.databases WHERE name = {}), (SELECT any(engine){})",
      text(table.schema), from_system("tables", table));
  const Row engines = connection.query(select).at(0);
  const bool is_replicated = cell(engines, 1).starts_with("Replicated");
  if (cell(engines, 0) == "Replicated") {
    check_has_one_shard(connection, table.schema);
    if (is_replicated || cell(engines, 1).empty()) return {Kind::kDatabase, true};
  }
  if (!is_replicated) return {};
  // The count is 0 if Keeper is out of reach.
  const std::string items =
      "total_replicas != 1, if(zookeeper_name = 'default', '', zookeeper_name || ':') || "
      "zookeeper_path, replica_name";
  const Row row = connection.query("SELECT " + items + from_system("replicas", table)).at(0);
  return {Kind::kTable, cell(row, 0) == "1", cell(row, 1), cell(row, 2)};
}

std::optional<Lag> catch_up(Connection& connection, const TableName& table, Access access) {
  connection.stay_on_one_replica();
  const Context& context = connection.context();
  const auto deadline = std::chrono::steady_clock::now() + context.lock_timeout;
  const std::string replica = "this replica of " + to_string(table);
  std::optional<std::int64_t> log_end;
  std::optional<std::int64_t> copied_at;
  for (;;) {
    const auto progress = progress_of(connection, table, access);
    if (!progress)
      return Lag{replica + " may be behind, which only SELECT on system.replicas would show",
                 false};
    const bool is_late = std::chrono::steady_clock::now() >= deadline;
    if (progress->is_cut_off && (access == Access::kRead || is_late))
      return Lag{replica + " is cut off from Keeper, so it gets no new rows"};
    if (copied_at && (progress->oldest_waiting == 0 || progress->oldest_waiting > *copied_at))
      return std::nullopt;
    if (!progress->is_cut_off && !copied_at) {
      // An empty log also ends at 0, so that case is checked twice.
      const bool is_empty = log_end == 0 && progress->log_end == 0;
      if (!log_end) log_end = progress->log_end;
      if (is_empty || progress->log_copied > *log_end) {
        copied_at = progress->now;
        continue;
      }
    }
    if (is_late) return Lag{replica + " is behind, and did not catch up within --lock-timeout"};
    context.cancel.sleep(200ms);
  }
}

std::optional<std::vector<Row>> processes_of_all_replicas(Connection& connection,
                                                          const std::string& database,
                                                          const std::string& columns,
                                                          const std::string& condition) {
  const auto cluster = connection.query_if_allowed(
      fmt::format("SELECT cluster FROM system.clusters GROUP BY cluster HAVING max(is_local) ORDER "
                  "BY count() DESC, cluster = {} DESC, cluster LIMIT 1",
                  text(database)));
  if (!cluster || cluster->empty()) return std::nullopt;
  return connection.query_if_allowed(
      fmt::format("SELECT {} FROM clusterAllReplicas({}, system.processes) WHERE {} SETTINGS "
                  "skip_unavailable_shards = 1",
                  columns, text(first_cell(*cluster)), condition));
}

}  // namespace floodmark::clickhouse
