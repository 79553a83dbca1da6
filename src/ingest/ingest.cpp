#include "ingest/ingest.h"

#include <mutex>
#include <set>

#include "base/redaction.h"
#include "capture/capture_run.h"
#include "connectors/registry.h"
#include "plan/tables/table_list.h"
#include "run/many_tables.h"
#include "run/schema_copy.h"
#include "run/table_run.h"

namespace floodmark {
namespace {

// Drops repeated warnings, which steps and retries would otherwise give.
Context warning_once(const Context& context) {
  struct Said {
    std::mutex mutex;
    std::set<std::string> messages;
  };
  Context quiet = context;
  quiet.on_warning = [context, said = std::make_shared<Said>()](const std::string& message) {
    const std::scoped_lock lock(said->mutex);
    if (said->messages.insert(message).second) context.warn(message);
  };
  return quiet;
}

bool reads_log(const Connector& source, const StreamOptions& streaming) {
  if (streaming.stream && !source.traits().reads_log)
    refuse(
        "--stream follows a log. Give a --source-uri such as postgresql+cdc://host/shop, or drop "
        "it.");
  return source.traits().reads_log;
}

IngestReport capture_table(const IngestRequest& request, const Context& context,
                           RowCopier& copier) {
  const auto unnamed =
      [](const std::function<void(std::int64_t)>& event) -> decltype(TableEvents::on_progress) {
    if (!event) return {};
    return [event](const std::string& /*name*/, std::int64_t rows) { event(rows); };
  };
  const auto whole = capture_tables(
      {.source_uri = request.source_uri,
       .dest_uri = request.dest_uri,
       .tables = {request},
       .dry_run = request.dry_run,
       .streaming = request.streaming},
      context,
      {.on_progress = unnamed(context.on_progress), .on_expected = unnamed(context.on_expected)},
      copier);
  if (whole.tables.empty())
    return {.strategy = request.strategy.value_or(kCdc)};  // A stream was stopped at once.
  if (const auto& error = whole.tables[0].error) throw Error(*error);
  return whole.tables[0].report.value();
}

}  // namespace

bool names_many_tables(const Transfer& transfer) {
  return has_pattern(transfer, *make_connector(transfer.source_uri, {}, "--source-uri"));
}

IngestReport ingest(const IngestRequest& request, const Context& context) {
  return ingest_from(nullptr, request, context, std::make_shared<RowCopier>());
}

TablesReport<IngestReport> ingest_tables(const TablesRequest& request, const Context& context,
                                         const TableEvents& events) {
  return ingest_tables_by(request, context, events, std::make_shared<RowCopier>());
}

TablesReport<IngestReport> ingest_tables_by(const TablesRequest& request, const Context& context,
                                            const TableEvents& events,
                                            const std::shared_ptr<RowCopier>& copier) {
  if (reads_log(*make_connector(request.source_uri, context, "--source-uri"), request.streaming))
    return capture_tables(request, context, events, *copier);
  return load_tables(request, context, events, copier);
}

IngestReport ingest_from(std::shared_ptr<Connector> source, const IngestRequest& request,
                         const Context& context, std::shared_ptr<RowCopier> copier) {
  const bool masks = hides_values(request);
  const Context run_context = warning_once(masks ? without_values(context) : context);
  if (!source) source = make_connector(request.source_uri, run_context, "--source-uri");
  const auto destination = make_connector(request.dest_uri, run_context, "--dest-uri");
  check_is_one_table(request, *source);
  if (reads_log(*source, request.streaming)) return capture_table(request, context, *copier);
  IngestRequest named = request;
  name_tables(named, *source, *destination);
  TableRun run(
      resolve(named, *source, *destination->open_destination(TableName::parse(named.dest_table))),
      std::move(copier));
  if (!request.dry_run) source->expect_writes(*destination);
  return with_redacted_errors(masks, [&] {
    if (request.dry_run) return run.preflight(*source, *destination).report;
    IngestReport report = run.load(*source, *destination);
    std::vector<CopiedTable> loaded = {{&run.request()}};
    finish_schema_copies(loaded, *source, *destination,
                         static_cast<std::size_t>(TablesRequest{}.jobs));
    if (const auto& error = loaded[0].error) throw Error(*error);
    return report;
  });
}

}  // namespace floodmark
