#include "state/run_log.h"

#include <cmath>

#include "data/time_text.h"
#include "state/stored_json.h"

namespace floodmark {
namespace {

using namespace stored;

constexpr int kLogFormat = 2;
constexpr std::size_t kRunsKept = 30;
constexpr std::array<std::string_view, 4> kTypedBy = {"values", "nothing", "json", "other"};
constexpr std::array<std::string_view, 3> kSchemaCopy = {"none", "owed", "done"};

Json run_json(const PastRun& run) {
  const auto& [read, inserted, updated, deleted, rejected] = run.rows;
  Json json = {{"started_at", run.started_at},
               {"seconds", std::round(run.seconds * 1000) / 1000},
               {"strategy", to_string(run.strategy)},
               {"rows", {read, inserted, updated, deleted}},
               {"commits", run.commits}};
  if (rejected > 0) json["rejected"] = rejected;
  if (const auto& window = run.window) {
    json["window"] = {{"cursor", window->expression},
                      {"start", to_json(window->start.value)},
                      {"start_included", window->start.included},
                      {"stop", to_json(window->stop.value)}};
  }
  return json;
}

PastRun run_from(const Json& json) {
  const Json& rows = json.at("rows");
  PastRun run{.started_at = json.at("started_at"),
              .seconds = json.at("seconds"),
              .strategy = parse_write_strategy(json.at("strategy").get<std::string>()),
              .rows = {rows.at(0), rows.at(1), rows.at(2), rows.at(3),
                       json.value("rejected", std::int64_t{0})},
              .commits = json.at("commits")};
  if (const auto window = json.find("window"); window != json.end()) {
    run.window = {window->at("cursor"),
                  {value_from(window->at("start")), window->at("start_included")},
                  {value_from(window->at("stop"))}};
  }
  return run;
}

}  // namespace

void RunLog::record(const PastRun& run) {
  std::erase_if(runs, [&run](const PastRun& other) { return other.started_at == run.started_at; });
  runs.push_back(run);
  if (runs.size() > kRunsKept) runs.erase(runs.begin());
}

void RunLog::follow_rename(const std::string& was, const std::string& is) {
  for (const auto& [path, signature] : Masks(field_masks)) {
    if (path.starts_with(was + "."))
      field_masks.try_emplace(is + path.substr(was.size()), signature);
  }
}

void RunLog::forget_windows(const Names& kept) {
  for (PastRun& run : runs) {
    if (run.window && !contains(kept, run.window->expression)) run.window.reset();
  }
}

RunLog RunLog::parse(const std::string& json) {
  return parse_state<RunLog>(json, kLogFormat, [](const Json& whole) {
    RunLog log{.masks = whole.at("masks"),
               .origins = whole.value("origins", Origins{}),
               .column_ids = whole.value("column_ids", ColumnIds{}),
               .excluded = whole.value("excluded", Names{}),
               .released_forms = whole.value("released_forms", Names{}),
               .field_masks = whole.value("field_masks", Masks{}),
               .unseen_fields = whole.value("unseen_fields", Names{}),
               .field_forms = whole.value("field_forms", Origins{}),
               .documents = whole.value("documents", Origins{}),
               .dimensions = whole.value("dimensions", std::map<std::string, int>{}),
               .loaded_at = whole.value("loaded_at", ""),
               .soft_delete = whole.value("soft_delete", ""),
               .rejects = whole.value("rejects", ""),
               .former_rejects = whole.value("former_rejects", Names{}),
               .lacks_rejected = whole.value("lacks_rejected", false),
               .schema_copy = static_cast<SchemaCopy>(
                   choose("schema_copy", whole.value("schema_copy", "none"), kSchemaCopy))};
    for (const auto& [name, by] : whole.value("typed_by", Origins{}))
      log.typed_by[name] = static_cast<TypedBy>(choose("typed_by", by, kTypedBy));
    for (const Json& run : whole.at("runs")) log.runs.push_back(run_from(run));
    return log;
  });
}

std::string RunLog::json() const {
  Json all = Json::array();
  for (const PastRun& run : runs) all.push_back(run_json(run));
  std::map<std::string, std::string_view> typed;
  for (const auto& [name, by] : typed_by) typed[name] = kTypedBy.at(static_cast<std::size_t>(by));
  return text_of({{"format", kLogFormat},
                  {"masks", masks},
                  {"origins", origins},
                  {"column_ids", column_ids},
                  {"excluded", excluded},
                  {"typed_by", typed},
                  {"released_forms", released_forms},
                  {"field_masks", field_masks},
                  {"unseen_fields", unseen_fields},
                  {"field_forms", field_forms},
                  {"documents", documents},
                  {"dimensions", dimensions},
                  {"loaded_at", loaded_at},
                  {"soft_delete", soft_delete},
                  {"rejects", rejects},
                  {"former_rejects", former_rejects},
                  {"lacks_rejected", lacks_rejected},
                  {"schema_copy", kSchemaCopy.at(static_cast<std::size_t>(schema_copy))},
                  {"runs", std::move(all)}});
}

RunLog latest_log(const TableState& target) {
  RunLog latest;
  for (const StoredState& state : target.states) {
    RunLog log = RunLog::parse(state.runs);
    if (!log.runs.empty() &&
        (latest.runs.empty() || Instant::parse(log.runs.back().started_at) >
                                    Instant::parse(latest.runs.back().started_at)))
      latest = std::move(log);
  }
  return latest;
}

RunLog log_of(const TableState& target, const std::string& source) {
  const auto state = std::ranges::find(target.states, source, &StoredState::source);
  return state != target.states.end() ? RunLog::parse(state->runs) : RunLog{};
}

}  // namespace floodmark
