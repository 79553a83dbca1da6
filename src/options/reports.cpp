#include "options/reports.h"

namespace floodmark::options {
namespace {

Json cells_json(const RowDifference::Cells& cells) {
  Json json = Json::object();
  for (const auto& [column, value] : cells) json[column] = value ? Json(*value) : Json();
  return json;
}

}  // namespace

Json report_json(const IngestReport& report, bool dry_run) {
  Json window;
  if (report.window) {
    const auto& [expression, start, stop] = *report.window;
    window = {{"expression", expression},
              {"start", to_json(start.value)},
              {"start_included", start.value && start.included},
              {"stop", to_json(stop.value)},
              {"stop_included", stop.value && stop.included}};
  }
  Json changes = Json::array();
  for (const auto& [kind, column, from, to] : report.schema_changes) {
    changes.push_back({{"change", to_string(kind)},
                       {"column", column},
                       {"from", from.empty() ? Json() : Json(from)},
                       {"to", to.empty() ? Json() : Json(to)}});
  }
  const IngestPlan& plan = report.plan;
  return {{"strategy", to_string(report.strategy)},
          {"table", plan.table},
          {"key", plan.key},
          {"rows_read", report.rows.read},
          {"rows_inserted", report.rows.inserted},
          {"rows_updated", report.rows.updated},
          {"rows_deleted", report.rows.deleted},
          {"window", window},
          {"mark", to_json(report.mark)},
          {"schema_changes", changes},
          {"reads", plan.reads},
          {"creates", plan.creates.empty() ? Json() : Json(plan.creates)},
          {"atomicity", plan.atomicity},
          {"commits", report.commits},
          {"dry_run", dry_run},
          {"seconds", report.seconds}};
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

}  // namespace floodmark::options
