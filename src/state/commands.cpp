#include "floodmark/state.h"

#include "base/failure.h"
#include "connectors/registry.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "state/checkpoint.h"
#include "state/run_log.h"

namespace floodmark {
namespace {

// The source name under which a mark is stored if it was set before any source was known.
constexpr std::string_view kAnySource = "*";

// An open destination table, and those of its states that the request selects.
struct OpenState {
  OpenState(const StateRequest& request, const TableName& table, Access access,
            Connector& connector)
      : destination(connector.open_destination(table)),
        target(destination->load_state(access)),
        states(target.states) {
    for (StoredState& state : states) {
      if (request.state_name.empty() || state.source == request.state_name)
        chosen.push_back(&state);
    }
  }

  std::unique_ptr<Destination> destination;
  const TableState& target;
  std::vector<StoredState> states;
  std::vector<StoredState*> chosen;
};

// Listing the tables first also keeps a mistyped path from becoming a new database.
TableName existing_table(const StateRequest& request, Connector& connector) {
  const std::string named = connector.table_for(request.dest_table, "");
  if (named.empty()) refuse("say which table's mark is meant, with --dest-table.");
  Names known;
  for (const TableName& table : connector.loaded_tables())
    known.insert(known.end(), {table.name, to_string(table)});
  TableName table = TableName::parse(named);
  if (!connector.open_destination(table)->load_state(Access::kRead).columns) {
    fail(ErrorKind::kDestination,
         "table {} does not exist, so it has no mark. For a first load, use --interval-start.{}",
         request.dest_table, suggestion(request.dest_table, known));
  }
  return table;
}

// Visits each stored state that the request selects, in one table or in all.
template <typename Visit>
void each_state(const StateRequest& request, const Context& context, Visit visit) {
  const auto connector = make_connector(request.dest_uri, context, "--dest-uri");
  connector->reuse_connections();
  const auto tables = request.dest_table.empty() ? connector->loaded_tables()
                                                 : std::vector{existing_table(request, *connector)};
  for (const TableName& table : tables) {
    const OpenState open(request, table, Access::kRead, *connector);
    for (const StoredState* state : open.chosen) visit(*state, open.target);
  }
}

void check_value(const std::string& value, const Checkpoint& old) {
  if (!old.mark || old.mark->kind() >= ValueKind::kText || Decimal::try_parse(value) ||
      Instant::try_parse(value))
    return;
  refuse(
      "'{}' is not a number, date or time, but the mark is of type {}. If the cursor is now text, "
      "reset the mark first.",
      value, to_string(old.mark->kind()));
}

}  // namespace

std::vector<StateEntry> show_state(const StateRequest& request, const Context& context) {
  std::vector<StateEntry> entries;
  each_state(request, context, [&](const StoredState& state, const TableState& target) {
    const Checkpoint checkpoint = checkpoint_of(state, target);
    if (!checkpoint.has_cursor() && !checkpoint.backfill && checkpoint.files.empty() &&
        !checkpoint.log)
      return;
    const auto unlisted = std::ranges::count(checkpoint.floors, kUnlistedTransactions,
                                             &TransactionFloor::transaction);
    entries.push_back({.table = to_string(target.name),
                       .source = state.source,
                       .cursor = checkpoint.fingerprint.cursor,
                       .mark = checkpoint.mark,
                       .set_by_hand = checkpoint.origin != MarkOrigin::kRun,
                       .backfilled_to = checkpoint.backfill
                                            ? std::optional(checkpoint.backfill->reached)
                                            : std::nullopt,
                       .open_transactions = std::ssize(checkpoint.floors) - unlisted,
                       .updated_at = state.updated_at,
                       .loaded_files = checkpoint.files.files,
                       .position = checkpoint.log ? checkpoint.log->position : ""});
  });
  return entries;
}

std::vector<PastRun> show_history(const StateRequest& request, const Context& context) {
  std::vector<PastRun> runs;
  each_state(request, context, [&](const StoredState& state, const TableState& target) {
    for (PastRun& run : RunLog::parse(state.runs).runs) {
      run.table = to_string(target.name);
      run.source = state.source;
      runs.push_back(std::move(run));
    }
  });
  std::ranges::stable_sort(runs, std::greater(),
                           [](const PastRun& run) { return Instant::parse(run.started_at); });
  return runs;
}

void set_state(const StateRequest& request, const std::string& value, const Context& context) {
  const auto connector = make_connector(request.dest_uri, context, "--dest-uri");
  OpenState open(request, existing_table(request, *connector), Access::kWrite, *connector);
  Names sources;
  for (const StoredState* state : open.chosen) {
    if (checkpoint_or_empty(*state, open.target).has_cursor()) sources.push_back(state->source);
  }
  if (sources.size() > 1)
    refuse("table {} has marks from several sources. Choose one with --state-name: {}.",
           request.dest_table, join(sources));
  const std::string fallback =
      request.state_name.empty() ? std::string(kAnySource) : request.state_name;
  StoredState& state = state_for(open.states, sources.empty() ? fallback : sources[0]);
  const Checkpoint old = checkpoint_or_empty(state, open.target);
  check_value(value, old);
  state.checkpoint = Checkpoint{.fingerprint = old.fingerprint,
                                .mark = Value::parse(ValueKind::kText, value),
                                .origin = request.state_name.empty() ? MarkOrigin::kManualUnclaimed
                                                                     : MarkOrigin::kManual,
                                .lowest = old.lowest,
                                .start = old.start,
                                .ahead = true,
                                .had_rows = open.target.has_rows,
                                .identity = old.identity,
                                .validity = old.validity}
                         .json();
  open.destination->commit({open.states});
}

std::int64_t reset_state(const StateRequest& request, const Context& context) {
  const auto connector = make_connector(request.dest_uri, context, "--dest-uri");
  OpenState open(request, existing_table(request, *connector), Access::kWrite, *connector);
  std::int64_t marks = 0;
  for (StoredState* state : open.chosen) {
    const Checkpoint old = checkpoint_or_empty(*state, open.target);
    if (old.mark || !old.files.empty() || old.log) ++marks;
    state->checkpoint = old.without_mark().json();
    try {
      RunLog::parse(state->runs);
    } catch (const Error&) {
      state->runs.clear();
    }
  }
  open.destination->commit({open.states});
  return marks;
}

}  // namespace floodmark
