#include "cluster/cluster.h"

#include "base/failure.h"
#include "cluster/frame_source.h"
#include "cluster/tasks.h"
#include "connectors/registry.h"
#include "data/prefetch.h"
#include "ingest/ingest.h"
#include "run/row_copier.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

// Has other processes stage the rows, and adopts their receipts.
class ClusterCopier : public RowCopier {
 public:
  std::unique_ptr<Load> prepare(const Job& job, const Plan& plan, Destination& destination,
                                const TableState& target) override {
    if (plan.spec.rejects || job.request.copy_schema)
      refuse(
          "executors cannot load with --rejects or --copy-schema. Drop it, or load without Spark.");
    LoadSpec spec = plan.spec;
    spec.is_distributed = true;
    auto load = destination.prepare(spec);
    if (load->distributed() == nullptr)
      refuse(
          "executors cannot write to {}. Choose PostgreSQL, Delta Lake, Iceberg or a folder, or "
          "load "
          "without Spark.",
          target.location);
    check(ticket = {job.request.dest_uri, job.request.table, spec, plan.routes,
                    load->layout().columns});
    return load;
  }

  bool is_local() const override { return false; }

  Ticket ticket;

 protected:
  virtual void check(const Ticket& planned) const = 0;

  static void adopt(Copy& copy, const Names& receipts, const Read& read) {
    for (const std::string& receipt : receipts) copy.load.distributed()->adopt(receipt, read.kind);
  }
};

// Each executor reads a part of the source.
class TaskCopier : public ClusterCopier {
 public:
  TaskCopier(std::size_t width, const TaskRunner& runner) : width_(width), runner_(runner) {}

 private:
  void check(const Ticket& planned) const override {
    for (const ColumnRoute& route : planned.routes) {
      if (route.mask && route.mask->counts())
        refuse("the mask sequential cannot count across executors. Use uuid or hmac.");
    }
  }

  void copy_one(Copy& copy, ReadSnapshot& snapshot, const Read& read) override {
    if (snapshot.parallel() == nullptr) {
      copy.context.warn(
          "the source cannot share a snapshot, so it is read here, and not on the cluster.");
      return RowCopier::copy_one(copy, snapshot, read);
    }
    ReadTask whole{copy.job.request.source_uri,
                   copy.source.info().relation,
                   read.query,
                   {},
                   copy.job.completeness(),
                   ticket.routes,
                   ticket.written};
    whole.relation.snapshot = snapshot.parallel()->share();
    Names tasks;
    for (const ReadTask& part : by_slices(whole, snapshot, width_))
      tasks.push_back(ticket.text() + "\n" + part.text());
    const Names receipts = runner_(tasks);
    if (receipts.size() != tasks.size())
      fail(ErrorKind::kDestination, "{} tasks gave {} receipts.", tasks.size(), receipts.size());
    adopt(copy, receipts, read);
  }

  std::size_t width_;
  const TaskRunner& runner_;
};

// Adopts a data frame's staged rows. In a dry run, it makes the ticket for staging them.
class FrameCopier : public ClusterCopier {
 public:
  FrameCopier(std::string staged_by, Names receipts)
      : staged_by_(std::move(staged_by)), receipts_(std::move(receipts)) {}

 private:
  void check(const Ticket& planned) const override {
    if (std::ranges::any_of(planned.routes,
                            [](const ColumnRoute& route) { return route.field.has_value(); }))
      refuse("a data frame's fields do not become columns here. Select them in Spark first.");
    if (staged_by_.empty()) return;
    // The rows have the time at which they were staged.
    Ticket same = planned;
    const Routes staged = Ticket::parse(staged_by_).routes;
    for (std::size_t i = 0; i < std::min(staged.size(), same.routes.size()); ++i)
      same.routes[i].constant = staged[i].constant;
    if (staged_by_ != same.text())
      fail(ErrorKind::kBusy,
           "the table changed while the rows were being staged. Write them again.");
  }

  void copy_one(Copy& copy, ReadSnapshot& /*snapshot*/, const Read& read) override {
    adopt(copy, receipts_, read);
  }

  std::string staged_by_;  // The ticket's text.
  Names receipts_;
};

std::string stage(const Ticket& ticket, std::unique_ptr<BatchStream> rows, const Context& context) {
  const auto destination =
      make_connector(ticket.uri, context, "--dest-uri")->open_destination(ticket.table);
  destination->load_state(Access::kRead);
  const auto load = destination->prepare(ticket.spec);
  if (!ticket.fits(load->layout()))
    refuse(
        "an executor and the driver see different columns in table {}. Both must reach the same "
        "destination.",
        to_string(ticket.table));
  Prefetch ahead(std::move(rows));
  return load->distributed()->stage(ahead);
}

IngestReport load_frame(IngestRequest request, const Schema& columns,
                        std::shared_ptr<FrameCopier> copier, const Context& context) {
  if (request.interval_start || request.interval_end || request.step || request.lookback ||
      request.sql_limit || request.yield_limit || !request.select.empty() ||
      !request.sql_exclude_columns.empty() || !request.scope.empty())
    refuse(
        "a data frame is written whole. Filter and select it first, and give no interval, step, "
        "scope or limit.");
  if (!request.incremental_key.empty() && request.strategy.value_or(kAppend) == kAppend)
    refuse(
        "a data frame keeps no mark, so append would ignore its cursor. Drop it, or use "
        "run_ingest.");
  for (const std::string& mask : request.mask) {
    if (!Mask::parse(mask).second.is_stable())
      refuse("a data frame takes only masks that are the same in every run. Use hash or hmac.");
  }
  request.source_table = "frame";
  request.source_is_complete = true;
  return ingest_from(make_frame_connector(columns, context), request, context, std::move(copier));
}

}  // namespace

IngestReport ingest_with(const IngestRequest& request, std::size_t width, const TaskRunner& runner,
                         const Context& context) {
  return ingest_from(nullptr, request, context, std::make_shared<TaskCopier>(width, runner));
}

TablesReport<IngestReport> ingest_tables_with(TablesRequest request, std::size_t width,
                                              const TaskRunner& runner, const Context& context) {
  request.jobs = 1;  // Each table has the whole cluster.
  return ingest_tables_by(request, context, {}, std::make_shared<TaskCopier>(width, runner));
}

std::string run_task(const std::string& task, const Context& context) {
  const auto end = task.find('\n');
  return stage(Ticket::parse(task.substr(0, end)),
               ReadTask::parse(task.substr(end + 1)).open(context), context);
}

std::string plan_frame(IngestRequest request, const Schema& columns, const Context& context) {
  const auto copier = std::make_shared<FrameCopier>("", Names{});
  request.dry_run = true;
  load_frame(request, columns, copier, context);
  return copier->ticket.text();
}

std::string stage_frame(const std::string& ticket, std::unique_ptr<BatchStream> rows,
                        const Context& context) {
  const Ticket parsed = Ticket::parse(ticket);
  Schema offered;
  for (const ColumnRoute& route : parsed.routes) {
    if (!route.is_constant) offered.push_back(route.source);
  }
  return stage(
      parsed,
      convert(cast_rows(std::move(rows), offered, read_columns(parsed.routes, parsed.written)),
              parsed.routes, parsed.written),
      context);
}

IngestReport commit_frame(const IngestRequest& request, const Schema& columns,
                          const std::string& ticket, const Names& receipts,
                          const Context& context) {
  return load_frame(request, columns, std::make_shared<FrameCopier>(ticket, receipts), context);
}

}  // namespace floodmark
