// The workers of a many-table run. Each has a connection to either end, which serves table after
// table, and what they say reaches the caller under the table's name, one at a time.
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
  // For use between calls of each().
  Connector& source() { return *workers_.front().source; }
  Connector& destination() { return *workers_.front().destination; }

  // Does the work for these tables, up to `width` at a time. The first exception that escapes it
  // ends them all, once those under way have ended.
  void each(const std::vector<std::size_t>& tables, std::size_t width, const Work& work);
  // Makes a call to the caller's code, in turn.
  void tell(const std::function<void()>& call);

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
  std::mutex telling_;
  std::set<std::string> warned_;
  std::deque<Worker> workers_;
};

}  // namespace floodmark
