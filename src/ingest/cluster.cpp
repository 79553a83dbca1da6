#include "ingest/cluster.h"

#include "connectors/registry.h"
#include "core/failure.h"
#include "core/prefetch.h"
#include "ingest/run.h"
#include "ingest/tasks.h"

namespace floodmark {
namespace {

class Readers : public Cluster {
 public:
  Readers(const IngestRequest& request, std::size_t width, const TaskRunner& runner,
          const Context& context)
      : request_(request), width_(width), runner_(runner), context_(context) {}

  void expect(const std::string& ticket) override {
    ticket_ = Ticket::parse(ticket);
    for (const ColumnRoute& route : ticket_.routes) {
      if (route.mask && route.mask->algorithm == Mask::Algorithm::kSequential)
        refuse("the mask sequential cannot count across executors. Use uuid or hmac.");
    }
  }

  std::optional<Names> stage(Source& source, const Query& query,
                             Completeness completeness) override {
    const ReadTask whole{
        request_.source_uri,     source.relation(), query,          {},
        source.share_snapshot(), completeness,      ticket_.routes, ticket_.written};
    if (whole.snapshot.empty()) {
      context_.warn(
          "the source cannot share a snapshot, so it is read here, and not on the cluster.");
      return std::nullopt;
    }
    Names tasks;
    for (const ReadTask& part : by_slices(whole, source, width_))
      tasks.push_back(ticket_.text() + "\n" + part.text());
    Names receipts = runner_(tasks);
    if (receipts.size() != tasks.size())
      fail(ErrorKind::kDestination, "{} tasks gave {} receipts.", tasks.size(), receipts.size());
    return receipts;
  }

 private:
  const IngestRequest& request_;
  std::size_t width_;
  const TaskRunner& runner_;
  const Context& context_;
  Ticket ticket_;
};

class Frame : public Cluster {
 public:
  Frame(std::string planned, Names receipts)
      : ticket(std::move(planned)), receipts_(std::move(receipts)) {}

  bool brings_rows() const override { return true; }

  void expect(const std::string& now) override {
    if (!ticket.empty() && ticket != now)
      fail(ErrorKind::kBusy,
           "the table changed while the rows were being staged. Write them again.");
    ticket = now;
  }

  std::optional<Names> stage(Source& /*source*/, const Query& /*query*/,
                             Completeness /*completeness*/) override {
    return receipts_;
  }

  std::string ticket;

 private:
  Names receipts_;
};

std::string stage(const Ticket& ticket, std::unique_ptr<BatchStream> rows, const Context& context) {
  const auto destination =
      make_connector(ticket.uri, context, "--dest-uri")->open_destination(ticket.table);
  destination->recall(Access::kRead);
  const auto load = destination->prepare(ticket.spec);
  if (!ticket.fits(load->layout()))
    refuse(
        "an executor finds table {} otherwise than the driver does. All must reach the same "
        "destination.",
        to_string(ticket.table));
  Prefetch ahead(std::move(rows));
  return load->stage(ahead);
}

IngestReport load_frame(IngestRequest request, const Schema& columns, Frame& frame,
                        const Context& context) {
  if (request.interval_start || request.interval_end || request.step || request.lookback ||
      request.sql_limit || request.yield_limit || !request.select.empty() ||
      !request.sql_exclude_columns.empty() || !request.scope.empty())
    refuse(
        "a data frame is written whole. Filter and select it before, and give no interval, step, "
        "scope or limit.");
  if (!request.incremental_key.empty() &&
      request.strategy.value_or(WriteStrategy::kAppend) == WriteStrategy::kAppend)
    refuse(
        "a data frame keeps no mark, so append would ignore its cursor. Drop it, or use "
        "run_ingest.");
  for (const std::string& mask : request.mask) {
    if (!Mask::parse(mask).second.is_stable())
      refuse("a data frame takes only masks that are the same in every run. Use hash or hmac.");
  }
  request.source_table = "frame";
  request.source_is_complete = true;
  return ingest_from(make_frame_connector(columns, context), request, context, &frame);
}

}  // namespace

IngestReport ingest_with(const IngestRequest& request, std::size_t width, const TaskRunner& runner,
                         const Context& context) {
  Readers readers(request, width, runner, context);
  return ingest_from(nullptr, request, context, &readers);
}

std::string run_task(const std::string& task, const Context& context) {
  const auto end = task.find('\n');
  return stage(Ticket::parse(task.substr(0, end)),
               ReadTask::parse(task.substr(end + 1)).open(context), context);
}

std::string plan_frame(IngestRequest request, const Schema& columns, const Context& context) {
  Frame frame("", {});
  request.dry_run = true;
  load_frame(request, columns, frame, context);
  return frame.ticket;
}

std::string stage_frame(const std::string& ticket, std::unique_ptr<BatchStream> rows,
                        const Context& context) {
  const Ticket parsed = Ticket::parse(ticket);
  return stage(parsed,
               convert(as_frame_is_read(std::move(rows), parsed.routes, parsed.written),
                       parsed.routes, parsed.written),
               context);
}

IngestReport commit_frame(IngestRequest request, const Schema& columns, const std::string& ticket,
                          const Names& receipts, const Context& context) {
  Frame frame(ticket, receipts);
  return load_frame(std::move(request), columns, frame, context);
}

}  // namespace floodmark
