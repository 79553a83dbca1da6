#include "connectors/clickhouse/table_lock.h"

#include <random>

#include "base/failure.h"
#include "base/lock_wait.h"

namespace floodmark::clickhouse {

TableLock::TableLock(Connection& connection, const TableName& table)
    : connection_(connection),
      table_(table),
      lock_id_("floodmark-lock-" + short_name(table)),
      write_id_("floodmark-write-" + short_name(table)) {
  connection.query_settings().check_can_write();
  try {
    for (LockWait wait(connection.context()); !try_lock();) {
      end_released_lock();
      wait.pause(
          [&] { return fmt::format("table {} is being loaded by another run", to_string(table)); });
    }
    execute("SELECT 1", "");
  } catch (const Error&) {
    connection_.settings().released->add(token_);
    throw;
  }
}

TableLock::~TableLock() { connection_.settings().released->add(token_); }

bool TableLock::try_lock() {
  // The first rows overflow the server's buffer, so their arrival shows that the query runs.
  query_ = connection_.start_lock(
      fmt::format("SELECT repeat('-', 600000) AS lock_{} FROM system.numbers WHERE number < 2 OR "
                  "sleepEachRow(0.02) = 1",
                  token_),
      lock_id_);
  if (!query_) return false;
  replication_ = Replication::of(connection_, table_);
  if (replication_.kind == Replication::Kind::kNone) return true;
  connection_.stay_on_one_replica();
  if (!replication_.has_other_replicas || is_alone_among_replicas()) return true;
  // Two runs that saw each other must not retry at the same moment.
  query_.reset();
  connection_.context().cancel.sleep(std::chrono::milliseconds(std::random_device{}() % 500));
  return false;
}

bool TableLock::is_alone_among_replicas() {
  const auto others = processes_of_all_replicas(
      connection_, table_.schema, "1",
      fmt::format("(startsWith(query_id, '{}') AND position(query, '{}') = 0) OR "
                  "startsWith(query_id, '{}')",
                  lock_id_, token_, write_id_));
  if (!others)
    refuse(
        "{} has other replicas, and floodmark cannot see whether a run is loading it through one "
        "of them. Grant the user REMOTE, and SELECT on system.clusters and system.processes, and "
        "have the replicas in one cluster of remote_servers.",
        to_string(table_));
  return others->empty();
}

// If the connection of an earlier attempt is half open, the server still runs its query.
void TableLock::end_released_lock() {
  const auto holders = connection_.query_if_allowed(fmt::format(
      "SELECT extract(query, 'lock_(\\\\w+)') FROM system.processes WHERE query_id = '{}'",
      lock_id_));
  for (const Row& holder : holders.value_or(std::vector<Row>{})) {
    if (connection_.settings().released->has(cell(holder, 0)))
      connection_.write(
          fmt::format("KILL QUERY WHERE query_id = '{}' AND position(query, '{}') > 0", lock_id_,
                      cell(holder, 0)),
          "", random_id());
  }
}

std::vector<Row> TableLock::execute(const std::string& sql, const std::string& data) {
  if (!query_->is_open())
    throw Error(ErrorKind::kBusy, "the lock on the table was lost.", Persistence::kTransient);
  return connection_.write(sql, data, write_id_);
}

}  // namespace floodmark::clickhouse
