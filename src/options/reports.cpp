#include "options/reports.h"

#include "data/number_text.h"

namespace floodmark::options {
namespace {

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// Only integers become JSON numbers. Other values are text, which no JSON reader can round.
Json to_json(const std::optional<Value>& value) {
  if (!value) return nullptr;
  return value->kind() == ValueKind::kInteger ? Json(parse_integer(value->text()))
                                              : Json(value->text());
}

Json cells_json(const RowDifference::Cells& cells) {
  Json json = Json::object();
  for (const auto& [column, value] : cells) json[column] = or_null(value);
  return json;
}

Json window_json(const std::optional<Window>& window) {
  if (!window) return nullptr;
  const auto& [expression, start, stop] = *window;
  return {{"expression", expression},
          {"start", to_json(start.value)},
          {"start_included", start.value && start.included},
          {"stop", to_json(stop.value)},
          {"stop_included", stop.value && stop.included}};
}

template <typename Report, typename... More>
Json tables_json(const TablesReport<Report>& whole, More... more) {
  Json tables = Json::array();
  for (const auto& [name, dest_table, report, error] : whole.tables) {
    const char* failure = error && error->kind() == ErrorKind::kRefused ? "refused" : "failed";
    Json& table =
        tables.emplace_back(Json{{"source_table", name},
                                 {"status", error ? failure : (report ? "done" : "skipped")},
                                 {"error", error ? Json(error->what()) : Json()}});
    if (report) table.update(report_json(*report, more...));
  }
  return {{"tables", tables}, {"failed", whole.failures()}, {"seconds", whole.seconds}};
}

}  // namespace

Json report_json(const IngestReport& report, bool dry_run) {
  Json changes = Json::array();
  for (const auto& [kind, column, from, to] : report.schema_changes) {
    changes.push_back({{"change", to_string(kind)},
                       {"column", column},
                       {"from", or_null(from)},
                       {"to", or_null(to)}});
  }
  const IngestPlan& plan = report.plan;
  Json texts = Json::array();
  for (const auto& [column, reason] : plan.text_columns)
    texts.push_back({{"column", column}, {"reason", reason}});
  return {{"strategy", to_string(report.strategy)},
          {"table", plan.table},
          {"key", plan.key},
          {"rows_read", report.rows.read},
          {"rows_inserted", report.rows.inserted},
          {"rows_updated", report.rows.updated},
          {"rows_deleted", report.rows.deleted},
          {"rows_rejected", report.rows.rejected},
          {"window", window_json(report.window)},
          {"mark", to_json(report.mark)},
          {"schema_changes", changes},
          {"text_columns", texts},
          {"not_copied", plan.not_copied},
          {"reads", plan.reads},
          {"creates", or_null(plan.creates)},
          {"atomicity", plan.atomicity},
          {"commits", report.commits},
          {"dry_run", dry_run},
          {"seconds", report.seconds},
          {"method", or_null(std::string(to_string(plan.method)))},
          {"method_reason", or_null(plan.method_reason)},
          {"position", or_null(report.position)},
          {"repairs", report.repairs}};
}

std::string_view name_of(RowDifference::Kind kind) {
  constexpr std::array<std::string_view, 3> kNames = {"missing", "extra", "different"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Json report_json(const VerifyReport& report) {
  Json samples = Json::array();
  for (const auto& [kind, key, source, destination] : report.samples) {
    samples.push_back({{"kind", name_of(kind)},
                       {"key", cells_json(key)},
                       {"source", cells_json(source)},
                       {"destination", cells_json(destination)}});
  }
  return {{"equal", report.equal()},
          {"source_rows", report.source_rows},
          {"destination_rows", report.destination_rows},
          {"missing", report.missing},
          {"extra", report.extra},
          {"different", report.different},
          {"differing_columns", report.differing_columns},
          {"missing_columns", report.missing_columns},
          {"samples", samples}};
}

Json report_json(const TablesReport<IngestReport>& report, bool dry_run) {
  return tables_json(report, dry_run);
}

Json report_json(const TablesReport<VerifyReport>& report) {
  Json json = tables_json(report);
  json["equal"] = std::ranges::all_of(
      report.tables, [](const auto& table) { return table.report && table.report->equal(); });
  return json;
}

Json report_json(const std::vector<DiscoveredTable>& tables) {
  Json all = Json::array();
  for (const DiscoveredTable& table : tables) {
    Json cursors = Json::array();
    for (const LikelyCursor& cursor : table.cursors)
      cursors.push_back({{"column", cursor.column}, {"indexed", or_null(cursor.indexed)}});
    all.push_back({{"table", table.name},
                   {"is_view", table.is_view},
                   {"rows", or_null(table.rows)},
                   {"bytes", or_null(table.bytes)},
                   {"key", table.key},
                   {"cursors", cursors},
                   {"strategy", to_string(table.strategy)},
                   {"method", or_null(std::string(to_string(table.method)))},
                   {"advice", table.advice},
                   {"error", or_null(table.problem)}});
  }
  return {{"tables", all}};
}

Json report_json(const Preview& preview) {
  Json columns = Json::array();
  for (const auto& [name, type] : preview.columns)
    columns.push_back({{"name", name}, {"type", type}});
  Json rows = Json::array();
  for (const auto& cells : preview.rows) {
    Json& row = rows.emplace_back(Json::array());
    for (const auto& cell : cells) row.push_back(or_null(cell));
  }
  return {{"columns", columns}, {"rows", rows}};
}

Json report_json(const std::vector<PastRun>& runs) {
  Json all = Json::array();
  for (const PastRun& run : runs) {
    all.push_back({{"table", run.table},
                   {"source", run.source},
                   {"started_at", run.started_at},
                   {"strategy", to_string(run.strategy)},
                   {"rows_read", run.rows.read},
                   {"rows_inserted", run.rows.inserted},
                   {"rows_updated", run.rows.updated},
                   {"rows_deleted", run.rows.deleted},
                   {"rows_rejected", run.rows.rejected},
                   {"window", window_json(run.window)},
                   {"commits", run.commits},
                   {"seconds", run.seconds}});
  }
  return {{"runs", all}};
}

Json report_json(const std::vector<MaintainedTable>& tables) {
  Json all = Json::array();
  for (const MaintainedTable& table : tables) {
    all.push_back({{"table", table.table},
                   {"files_compacted", table.files_compacted},
                   {"files_written", table.files_written},
                   {"versions_expired", table.versions_expired},
                   {"files_removed", table.files_removed},
                   {"bytes_removed", table.bytes_removed}});
  }
  return {{"tables", all}};
}

Json report_json(const std::vector<CaptureStatus>& slots) {
  Json all = Json::array();
  for (const CaptureStatus& each : slots) {
    all.push_back({{"slot", or_null(each.slot)},
                   {"publication", or_null(each.publication)},
                   {"destination", or_null(each.destination)},
                   {"tables", each.tables},
                   {"position", or_null(each.position)},
                   {"lag_bytes", each.lag_seconds ? Json() : Json(each.lag_bytes)},
                   {"lag_seconds", each.lag_seconds ? Json(*each.lag_seconds) : Json()},
                   {"retained_bytes", each.retained_bytes},
                   {"active", each.is_active},
                   {"lost", each.is_lost}});
  }
  return {{"slots", all}};
}

Json report_json(const std::vector<StateEntry>& entries) {
  Json states = Json::array();
  for (const StateEntry& entry : entries) {
    states.push_back(
        {{"table", entry.table},
         {"source", entry.source},
         {"cursor", or_null(entry.cursor)},
         {"mark", to_json(entry.mark)},
         {"type", entry.mark && !entry.set_by_hand ? Json(to_string(entry.mark->kind())) : Json()},
         {"set_by_hand", entry.set_by_hand},
         {"backfilled_to", to_json(entry.backfilled_to)},
         {"open_transactions", entry.open_transactions},
         {"loaded_files", entry.loaded_files},
         {"position", or_null(entry.position)},
         {"updated_at", entry.updated_at}});
  }
  return {{"states", states}};
}

}  // namespace floodmark::options
