// The workers of a many-table run. Each reuses one source and one destination connector. Their
// warnings and progress reach the caller one at a time, labelled with the table's name.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <set>

#include "plan/tables/table_list.h"

namespace floodmark {

class WorkerPool {
 public:
  using Work = std::function<void(std::size_t table, Connector& source, Connector& destination)>;

  // Lists the request's tables. `events` must outlive it.
  WorkerPool(const TablesRequest& request, Access access, Context context,
             const TableEvents& events);

  const std::vector<NamedRequest>& tables() const { return tables_; }
  // Use these only between calls of each().
  Connector& source() { return *workers_.front().source; }
  Connector& destination() { return *workers_.front().destination; }

  // Does the work for these tables, up to `width` at a time. After an exception no more are
  // started, and it is rethrown once those under way have ended.
  void each(const std::vector<std::size_t>& tables, std::size_t width, const Work& work);
  // Does the work for one table in this thread, with the connectors of source() and destination().
  void with(std::size_t table, const Work& work);
  // Says that the worker with this source goes on with another table.
  void turn_to(const Connector& source, std::size_t table);
  void close_connections();
  // Asks the destination which of the tables its foreign keys link.
  std::vector<LinkedGroup> linked_groups();

  // Runs the call under the lock that keeps the caller's callbacks from overlapping.
  void notify(const std::function<void()>& call);

 private:
  struct Worker {
    std::shared_ptr<Connector> source;
    std::shared_ptr<Connector> destination;
    std::optional<std::size_t> table;
  };

  void add_worker(const TablesRequest& request);
  void warn(const Worker& worker, const std::string& message);

  Access access_;
  Context context_;
  const TableEvents& events_;
  std::vector<NamedRequest> tables_;
  std::mutex mutex_;
  std::set<std::string> warned_;
  std::deque<Worker> workers_;
};

}  // namespace floodmark
