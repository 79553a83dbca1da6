#include "floodmark/ingest.h"

#include <mutex>
#include <set>

#include "base/redaction.h"
#include "connectors/registry.h"
#include "plan/tables/table_list.h"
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

}  // namespace

bool names_many_tables(const Transfer& transfer) {
  return has_pattern(transfer, *make_connector(transfer.source_uri, {}, "--source-uri"));
}

IngestReport ingest(const IngestRequest& request, const Context& context) {
  return ingest_from(nullptr, request, context, std::make_shared<RowCopier>());
}

IngestReport ingest_from(std::shared_ptr<Connector> source, const IngestRequest& request,
                         const Context& context, std::shared_ptr<RowCopier> copier) {
  const bool masks = !request.mask.empty();
  const Context run_context = warning_once(masks ? without_values(context) : context);
  if (!source) source = make_connector(request.source_uri, run_context, "--source-uri");
  const auto destination = make_connector(request.dest_uri, run_context, "--dest-uri");
  check_is_one_table(request, *source);
  IngestRequest named = request;
  name_tables(named, *source, *destination);
  TableRun run(
      resolve(named, *source, *destination->open_destination(TableName::parse(named.dest_table))),
      std::move(copier));
  if (!request.dry_run) source->expect_writes(*destination);
  return with_redacted_errors(masks, [&] {
    return request.dry_run ? run.preflight(*source, *destination).report
                           : run.load(*source, *destination);
  });
}

}  // namespace floodmark
