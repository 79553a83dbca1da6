#include "run/worker_pool.h"

#include <thread>

#include "base/failure.h"
#include "base/redaction.h"
#include "connectors/registry.h"
#include "plan/job/request.h"
#include "run/retries.h"

namespace floodmark {

WorkerPool::WorkerPool(const TablesRequest& request, Access access, Context context,
                       const TableEvents& events)
    : access_(access), context_(std::move(context)), events_(events) {
  if (request.jobs < 1 || request.jobs > 64) refuse("--jobs must be from 1 to 64.");
  add_worker(request);
  tables_ = list_requests(request, source(), destination());
  while (workers_.size() < std::min<std::size_t>(request.jobs, tables_.size())) add_worker(request);
}

void WorkerPool::add_worker(const TablesRequest& request) {
  Worker& worker = workers_.emplace_back();
  const auto counter = [this, &worker](const auto& event) -> std::function<void(std::int64_t)> {
    if (!event) return {};
    return [this, &worker, &event](std::int64_t rows) {
      notify([&] { event(tables_[worker.table.value()].name, rows); });
    };
  };
  Context context = context_;
  context.on_warning = [this, &worker](const std::string& message) { warn(worker, message); };
  context.on_progress = counter(events_.on_progress);
  context.on_expected = counter(events_.on_expected);
  if (context_.on_statement)
    context.on_statement = [this](const std::string& sql) {
      notify([&] { context_.on_statement(sql); });
    };
  worker.source = make_connector(request.source_uri, context, "--source-uri");
  worker.destination = make_connector(request.dest_uri, context, "--dest-uri");
  worker.source->reuse_connections();
  worker.destination->reuse_connections();
  if (access_ == Access::kRead) return;
  // All workers share one record of their loads, so that no read waits for another worker's load.
  worker.source->expect_writes(destination());
  worker.destination->expect_writes(destination());
}

// Drops repeats, since a table's preflight, steps and retries would each give the same warning.
void WorkerPool::warn(const Worker& worker, const std::string& message) {
  const NamedRequest* table = worker.table ? &tables_[*worker.table] : nullptr;
  const bool masks = table != nullptr && hides_values(table->request);
  const std::string line =
      (table != nullptr ? table->name + ": " : "") + (masks ? without_values(message) : message);
  notify([&] {
    if (warned_.insert(line).second) context_.warn(line);
  });
}

void WorkerPool::with(std::size_t table, const Work& work) {
  Worker& worker = workers_.front();
  const std::shared_ptr<void> label(nullptr, [&worker](void*) { worker.table.reset(); });
  work(worker.table.emplace(table), *worker.source, *worker.destination);
}

void WorkerPool::turn_to(const Connector& source, std::size_t table) {
  for (Worker& worker : workers_) {
    if (worker.source.get() == &source) worker.table = table;
  }
}

std::vector<LinkedGroup> WorkerPool::linked_groups() {
  if (tables_.size() == 1) return {};
  std::vector<TableName> names;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    try {
      IngestRequest named = tables_[i].request;
      name_tables(named, source(), destination());
      names.push_back(TableName::parse(named.dest_table));
      positions.push_back(i);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the table's own check reports it.
    }
  }
  for (Retries retries(Retries::kFirstWait);;) {
    try {
      std::vector<LinkedGroup> groups = destination().linked_groups(names);
      for (LinkedGroup& group : groups) {
        for (std::size_t& position : group.positions) position = positions[position];
      }
      return groups;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kRefused) return {};
      if (!retries.wait_after(error, context_)) throw;
    }
  }
}

void WorkerPool::close_connections() {
  for (const Worker& worker : workers_) worker.destination->close_connections();
}

void WorkerPool::notify(const std::function<void()>& call) {
  const std::scoped_lock lock(mutex_);
  call();
}

void WorkerPool::each(const std::vector<std::size_t>& tables, std::size_t width, const Work& work) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  const auto serve = [&](Worker& worker) {
    try {
      for (std::size_t i = next++; i < tables.size(); i = next++)
        work(worker.table.emplace(tables[i]), *worker.source, *worker.destination);
    } catch (...) {
      next = tables.size();
      notify([&failure] { failure = failure ? failure : std::current_exception(); });
    }
    worker.table.reset();
  };
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < std::min({width, workers_.size(), tables.size()}); ++i)
    threads.emplace_back(serve, std::ref(workers_[i]));
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace floodmark
