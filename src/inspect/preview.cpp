#include "floodmark/preview.h"

#include "base/redaction.h"
#include "connectors/registry.h"
#include "contract/distinct_reads.h"
#include "data/cell_text.h"
#include "plan/tables/table_list.h"
#include "run/attempt.h"

namespace floodmark {
namespace {

constexpr std::int64_t kMostPreviewRows = 10'000;

// Returns the request that would load the whole table anew.
ResolvedRequest as_reload(const Transfer& transfer, const Connector& source,
                          Connector& destination) {
  IngestRequest request{transfer};
  request.strategy = source.traits().reads_log || !transfer.soft_delete.empty() ? kCdc : kReplace;
  request.full_refresh = request.dry_run = request.source_is_complete = true;
  if (!transfer.scope.empty()) refuse("preview takes no --scope. Give the condition as --where.");
  if (request.dest_table.empty() && source.default_dest_table(request.source_table).empty() &&
      destination.catalog() != nullptr)
    request.dest_table = "preview";
  name_tables(request, source, destination);
  return resolve(request, source,
                 *destination.open_destination(TableName::parse(request.dest_table)));
}

void add_rows(Preview& preview, BatchStream& rows, const WireSchema& columns, std::int64_t most) {
  for (Batch batch; std::ssize(preview.rows) < most && (batch = rows.next());) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows() && std::ssize(preview.rows) < most; ++row) {
      auto& cells = preview.rows.emplace_back(preview.columns.size());
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (!views[i].is_null(row))
          cells[i] = printable_text(views[i], columns[i].carried_type(), row);
      }
    }
  }
}

Preview read_preview(const ResolvedRequest& request, Connector& from, Connector& to,
                     std::int64_t rows) {
  Attempt attempt(request, from.context(), from.open_source(request.relation), to,
                  to.open_destination(request.table));
  ChangeFinder unchosen;
  const auto plan = attempt.plan(attempt.destination().load_state(Access::kRead), unchosen);
  if (!plan) return {};
  Preview preview;
  WireSchema columns = attempt.destination().prepare(plan->spec)->layout().columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Type& type = columns[i].type;
    if (i < plan->spec.stored_count())
      preview.columns.push_back(
          {columns[i].name, type.native.name.empty() ? to_string(type) : type.native.name});
    if (columns[i].transport == Transport::kVerbatim) columns[i].transport = Transport::kText;
  }
  const auto snapshot = attempt.source().begin(Completeness::kVisibleRows);
  Query query = plan->reads.at(0).query;
  query.limit = rows;
  add_rows(preview,
           *convert(read_distinct(query, read_columns(plan->routes, columns),
                                  std::bind_front(&ReadSnapshot::read, snapshot.get())),
                    plan->routes, columns),
           columns, rows);
  return preview;
}

}  // namespace

Preview preview(const Transfer& transfer, std::int64_t rows, const Context& context) {
  if (rows < 0 || rows > kMostPreviewRows) refuse("--rows must be from 0 to {}.", kMostPreviewRows);
  const bool masks = hides_values(transfer);
  const Context quiet = masks ? without_values(context) : context;
  const auto from = make_connector(transfer.source_uri, quiet, "--source-uri");
  const auto to = make_connector(transfer.dest_uri, quiet, "--dest-uri");
  check_is_one_table(transfer, *from);
  ResolvedRequest request = as_reload(transfer, *from, *to);
  request.findings->must_measure = true;
  return with_redacted_errors(masks, [&] { return read_preview(request, *from, *to, rows); });
}

}  // namespace floodmark
