#include "state/checkpoint.h"

#include "data/value_order.h"
#include "ledger/ledger.h"
#include "state/stored_json.h"

namespace floodmark {
namespace {

using namespace stored;

constexpr int kFormat = 2;
constexpr std::array<std::string_view, 3> kOrigins = {"run", "hand", "hand_unclaimed"};

files::LedgerRoot ledger_from(const Json& checkpoint) {
  files::LedgerRoot ledger;
  if (const auto listed = checkpoint.find("files"); listed != checkpoint.end()) {
    for (const Json& file : *listed)
      files::Ledger::add_format_1(ledger, file.at("url"), file.at("size"), file.at("version"),
                                  file.at("content"));
  }
  const auto json = checkpoint.find("ledger");
  if (json == checkpoint.end() || json->is_null()) return ledger;
  ledger = {json->at("files"), json->at("partial"), json->at("has_format_1"), json->at("records")};
  for (const Json& page : json->at("pages"))
    ledger.pages.push_back({page.at(0), std::stoull(page.at(1).get<std::string>(), nullptr, 16)});
  return ledger;
}

Json ledger_json(const files::LedgerRoot& ledger) {
  if (ledger.empty()) return {};
  Json pages = Json::array();
  for (const auto& [id, listing] : ledger.pages)
    pages.push_back(Json::array({id, fmt::format("{:x}", listing)}));
  return {{"files", ledger.files},
          {"partial", ledger.is_partial},
          {"has_format_1", ledger.has_format_1},
          {"records", ledger.records},
          {"pages", std::move(pages)}};
}

Json loaded_json(const LoadedColumns& loaded) {
  return {{"strategy", to_string(loaded.strategy)}, {"key", loaded.key}, {"forms", loaded.forms}};
}

LoadedColumns loaded_from(const Json& json) {
  return {parse_write_strategy(json.at("strategy").get<std::string>()), json.at("key"),
          json.at("forms")};
}

Json log_json(const LogState& log) {
  return {{"slot", log.slot},
          {"table", log.table},
          {"history", log.history},
          {"position", log.position},
          {"bookmark", log.bookmark},
          {"definition", log.definition},
          {"last_change", Json::array({log.last_change.position, log.last_change.micros})},
          {"pending_repair", log.pending_repair},
          {"settings", log.settings},
          {"origins", log.origins},
          {"key", log.key},
          {"loaded", loaded_json(log.loaded)},
          {"other_loads", log.other_loads},
          {"rows", log.rows},
          {"latest_micros", log.latest_micros}};
}

LogState log_from(const Json& json) {
  const Json& last = json.at("last_change");
  return {{json.at("history"),
           json.at("position"),
           json.value("bookmark", ""),
           {last.at(0), last.at(1)},
           json.at("definition")},
          json.at("slot"),
          json.at("table"),
          json.at("pending_repair"),
          json.at("settings"),
          json.at("origins"),
          json.at("key"),
          loaded_from(json.at("loaded")),
          json.at("other_loads"),
          json.at("rows"),
          json.at("latest_micros")};
}

void read_capture(const Json& json, Checkpoint& checkpoint) {
  if (const auto log = json.find("log"); log != json.end()) checkpoint.log = log_from(*log);
  if (const auto found = json.find("row_versions"); found != json.end())
    checkpoint.versions = {found->at("source"), found->at("seal"), found->at("rows"),
                           loaded_from(found->at("loaded"))};
  checkpoint.sequence = json.value("sequence", std::int64_t{0});
}

void write_capture(const Checkpoint& checkpoint, Json& json) {
  if (checkpoint.log) json["log"] = log_json(*checkpoint.log);
  if (const auto& versions = checkpoint.versions)
    json["row_versions"] = {{"source", versions->versions},
                            {"seal", versions->seal},
                            {"rows", versions->rows},
                            {"loaded", loaded_json(versions->loaded)}};
  if (checkpoint.sequence > 0) json["sequence"] = checkpoint.sequence;
}

Checkpoint from_json(const Json& json) {
  Checkpoint checkpoint{.fingerprint = {json.at("cursor"), json.at("filter"), json.at("query")},
                        .mark = value_from(json.at("mark")),
                        .origin = static_cast<MarkOrigin>(
                            choose("origin", json.at("origin").get<std::string>(), kOrigins)),
                        .unreached = json.value("unreached", false),
                        .former_mark = value_from(json.value("former_mark", Json())),
                        .doubted = json.value("doubted", false),
                        .without_children = json.value("without_children", false),
                        .start = {value_from(json.at("start")), json.at("start_included")},
                        .ahead = json.at("ahead"),
                        .had_rows = json.at("had_rows"),
                        .identity = json.at("identity_columns").get<Names>(),
                        .validity = json.at("validity_columns").get<Names>(),
                        .source_state = json.value("memo", "")};
  if (!checkpoint.validity.empty() && checkpoint.validity.size() != 2)
    refuse("it does not name two validity columns");
  if (const Json lowest = json.value("lowest", Json()); !lowest.is_null())
    checkpoint.lowest = Edge{value_from(lowest.at("value"))};
  for (const Json& each : json.at("holds"))
    checkpoint.floors.push_back({each.at("writer"), value_from(each.at("floor"))});
  checkpoint.files = ledger_from(json);
  read_capture(json, checkpoint);
  if (const Json& backfill = json.at("backfill"); !backfill.is_null()) {
    const auto reached = value_from(backfill.at("reached"));
    if (!reached) refuse("its backfill has no position");
    checkpoint.backfill = {backfill.at("job"), *reached};
  }
  return checkpoint;
}

}  // namespace

Checkpoint Checkpoint::parse(const std::string& json) {
  return parse_state<Checkpoint>(json, kFormat, from_json);
}

std::string Checkpoint::json() const {
  if (!has_cursor() && !backfill && validity.empty() && files.empty() && source_state.empty() &&
      !log && !versions && sequence == 0)
    return "";
  Json held = Json::array();
  for (const auto& [transaction, floor] : floors)
    held.push_back({{"writer", transaction}, {"floor", to_json(floor)}});
  Json json = {
      {"format", kFormat},
      {"cursor", fingerprint.cursor},
      {"filter", fingerprint.filter},
      {"query", fingerprint.query},
      {"mark", to_json(mark)},
      {"origin", kOrigins.at(static_cast<std::size_t>(origin))},
      {"unreached", unreached},
      {"former_mark", to_json(former_mark)},
      {"doubted", doubted},
      {"without_children", without_children},
      {"lowest", lowest ? Json{{"value", to_json(lowest->value)}} : Json()},
      {"start", to_json(start.value)},
      {"start_included", start.included},
      {"holds", held},
      {"ahead", ahead},
      {"had_rows", had_rows},
      {"identity_columns", identity},
      {"backfill",
       backfill ? Json{{"job", backfill->job}, {"reached", to_json(backfill->reached)}} : Json()},
      {"validity_columns", validity},
      {"ledger", ledger_json(files)},
      {"memo", source_state}};
  write_capture(*this, json);
  return text_of(json);
}

void Checkpoint::rewind() {
  mark.reset();
  floors.clear();
  unreached = false;
  ahead = true;
}

void Checkpoint::note_former_mark() {
  if (mark && !(former_mark && compare(*former_mark, *mark) > 0)) former_mark = mark;
}

void Checkpoint::note_rows_from(const std::optional<Value>& value) {
  const std::optional<Value>& known = lowest ? lowest->value : start.value;
  if (known && !(value && compare(*value, *known) >= 0)) lowest = Edge{value};
}

bool has_column(const TableState& target, const std::string& name) {
  return std::ranges::any_of(target.columns.value(), [&name](const Column& column) {
    return equal_ignoring_case(column.name, name);
  });
}

bool has_commit(const TableState& target, const std::string& load_id) {
  return std::ranges::any_of(target.states, [&load_id](const StoredState& state) {
    return contains(state.load_ids, load_id);
  });
}

Checkpoint checkpoint_of(const StoredState& state, const TableState& target) {
  const Checkpoint checkpoint = Checkpoint::parse(state.checkpoint);
  return checkpoint.had_rows && !target.has_rows ? checkpoint.without_mark() : checkpoint;
}

std::string stored_text(const TableState& target, const std::string& source) {
  const auto state = std::ranges::find(target.states, source, &StoredState::source);
  return state != target.states.end() ? state->checkpoint : "";
}

Checkpoint checkpoint_of(const std::string& source, const TableState& target) {
  const auto state = std::ranges::find(target.states, source, &StoredState::source);
  return state != target.states.end() ? checkpoint_of(*state, target) : Checkpoint{};
}

Checkpoint checkpoint_or_empty(const StoredState& state, const TableState& target) {
  try {
    return checkpoint_of(state, target);
  } catch (const Error&) {
    return {};
  }
}

Names history_columns(const TableState& target, const Names& defaults, const Schema& loaded) {
  const auto all_in = [](const Names& names, const Schema& columns) {
    return !names.empty() && std::ranges::all_of(names, [&](const std::string& name) {
      return find_column(columns, name) != nullptr;
    });
  };
  if (!target.columns) return {};
  for (const StoredState& state : target.states) {
    Names validity = Checkpoint::parse(state.checkpoint).validity;
    if (all_in(validity, *target.columns)) return validity;
  }
  for (const Names& pair : {defaults, Names{"_dlt_valid_from", "_dlt_valid_to"}}) {
    if (all_in(pair, *target.columns) && !all_in(pair, loaded)) return pair;
  }
  return {};
}

StoredState& state_for(std::vector<StoredState>& states, const std::string& source) {
  const auto found = std::ranges::find(states, source, &StoredState::source);
  return found != states.end() ? *found : states.emplace_back(StoredState{.source = source});
}

}  // namespace floodmark
