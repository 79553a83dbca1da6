#include "plan/window/window_planner.h"

#include "base/failure.h"
#include "data/value_order.h"
#include "plan/window/overlap.h"
#include "read/windows.h"

namespace floodmark {

Plan WindowPlanner::plan(const Checkpoint& stored, const TableState& target, bool shared) {
  Plan plan{.routes = job_.selection.routes, .spec = job_.spec, .checkpoint = stored};
  plan.checkpoint.validity = job_.spec.validity;
  if (!job_.cursor) {
    plan_whole(plan);
    return plan;
  }
  const bool has_rows = target.has_rows && !request_.full_refresh;
  if (request_.strategy == kReplace) {
    plan_replace(plan);
  } else if (job_.is_backfill()) {
    plan_backfill(plan);
  } else {
    // Rows that no mark accounts for may be this source's: it may have moved, or been backfilled.
    if (has_rows && !stored.has_cursor()) plan.checkpoint.ahead = true;
    plan_increment(plan, target);
    if (has_rows && !stored.has_cursor()) plan.checkpoint.note_rows_from(std::nullopt);
  }
  // After a keyed strategy reads from the start, every row has all the columns.
  const bool has_all = !has_rows || plan.fills ||
                       (job_.keeps_mark() && !stored.mark && job_.spec.rule.one_row_per_key());
  has_all ? void(plan.checkpoint.identity = names_of(job_.selection.offered))
          : choose_identity(plan, target, shared);
  for (Read& read : plan.reads) {
    if (!has_rows || !job_.cursor_is_stored()) read.kind = ReadKind::kNew;
  }
  return plan;
}

void WindowPlanner::plan_whole(Plan& plan) const {
  Query query = query_;
  query.limit = request_.row_limit;
  plan.reads = {{query}};
  plan.checkpoint.ahead = true;
}

// The window has no upper edge unless one is asked for, or a row that moved above it would be lost.
void WindowPlanner::plan_replace(Plan& plan) const {
  Window window = job_.interval(cursor().kind);
  const bool with_unset = !job_.is_backfill() && reads_unset(true);
  if (request_.row_limit) window.stop = {end_within_limit(window)};
  const bool is_empty = request_.row_limit && !window.stop.value;
  const bool is_whole = with_unset && !is_empty && !window.start.value && !window.stop.value;
  if (!is_empty && !is_whole) plan.window = window;
  plan.reads = {{is_whole ? query_ : query_.with({cursor(), plan.window, with_unset})}};
}

void WindowPlanner::plan_backfill(Plan& plan) const {
  Window window = job_.interval(cursor().kind);
  const auto& [name, filter, query] = job_.fingerprint;
  const std::string job = fmt::format("{} {} {} {} {}", to_string(request_.strategy.value()), name,
                                      to_string(window), filter, query);
  std::optional<BackfillProgress>& progress = plan.checkpoint.backfill;
  if (request_.step && progress && progress->job == job &&
      progress->reached.kind() == cursor().kind)
    window.start = above(progress->reached);
  if (progress && (request_.step || progress->job == job)) progress.reset();

  const Value stop = window.stop.value.value();
  if (request_.row_limit) {
    const auto end = end_within_limit(window);
    if (!end) return;
    window.stop = {end};
  } else if (request_.step) {
    const Value end = end_of_step(window.start, stop);
    window.stop = {end};
    plan.is_last = end == stop;
    if (!plan.is_last) progress = {job, end};
  }
  plan.window = window;
  plan.reads = {{query_.with({cursor(), window}), ReadKind::kOverlap}};
  if (request_.strategy == kDeleteInsert && request_.interval_start) plan.spec.interval = window;
  plan.checkpoint.note_rows_from(window.start.value);
  const std::optional<Value>& mark = plan.checkpoint.mark;
  if (!mark || !(compare(stop, *mark) <= 0)) plan.checkpoint.ahead = true;
}

// Plans the overlap at and below the mark, then the new window. Later steps plan only a window.
void WindowPlanner::plan_increment(Plan& plan, const TableState& target) {
  Checkpoint& checkpoint = plan.checkpoint;
  // No row has a cursor value, so the stored mark cannot even be given a type to compare by.
  if (checkpoint.mark &&
      (checkpoint.origin != MarkOrigin::kRun || checkpoint.mark->kind() != cursor().kind)) {
    if (reads_unset(false))
      plan.reads = {{query_.with({cursor(), std::nullopt, true}), ReadKind::kOverlap}};
    return;
  }
  const bool continues =
      expected_ && expected_->mark == checkpoint.mark && expected_->floors == checkpoint.floors;
  settle_start(checkpoint);
  if (!continues) {
    check_late_commits();
    upper_ = find_upper_bound(job_, source_, checkpoint);
    if (upper_.probe) return plan_probe(plan, *upper_.probe);
    if (target.has_rows && !request_.full_refresh) plan_fill(plan, target);
    plan_overlap(plan);
    list_open_transactions(checkpoint, target);
  }
  if (plan.is_last) {
    plan_window(plan);
    if (!plan.is_last) expected_ = checkpoint;
  }
  checkpoint.fingerprint = job_.fingerprint;
}

void WindowPlanner::settle_start(Checkpoint& checkpoint) const {
  if (!checkpoint.mark && !checkpoint.former_mark && request_.interval_start)
    checkpoint.start = job_.interval(cursor().kind).start;
  if (checkpoint.start.value && checkpoint.start.value->kind() != cursor().kind &&
      !cursor().guessed) {
    checkpoint.start.value = parse_option("the first run's --interval-start", cursor().kind,
                                          checkpoint.start.value->text());
  }
}

// A run in a shared snapshot has made this check in its preflight.
void WindowPlanner::check_late_commits() const {
  OpenTransactions* server = source_.transactions();
  if (server == nullptr || request_.lookback || snapshot_ != nullptr || !request_.reads_overlap())
    return;
  if (const std::string risk = server->late_commit_risk(cursor()); !risk.empty()) {
    refuse(
        "rows that commit late could be missed: {}. Give --lookback with how far below the mark to "
        "read again, or --lookback 0 to accept the risk.",
        risk);
  }
}

void WindowPlanner::plan_probe(Plan& plan, const Value& top) const {
  plan.reads = {{between(query_, cursor(), {top}, {top}), ReadKind::kOverlap}};
  plan.probes = true;
  plan.is_last = false;
}

void WindowPlanner::settle_probe(Plan& plan, const RowCounts& counts) const {
  Checkpoint& checkpoint = plan.checkpoint;
  const bool has_started_over = counts.inserted > 0;
  if (has_started_over || upper_.went_back) checkpoint.note_former_mark();
  if (has_started_over) return checkpoint.rewind();
  if (!upper_.went_back) return;
  checkpoint.mark = upper_.probe;
  keep_floors_below_mark(checkpoint);
}

// Fills in a column that the table's rows lack, by reading them all again as the overlap. That is
// skipped for a log, whose rows never change, and without a key to match rows by.
void WindowPlanner::plan_fill(Plan& plan, const TableState& target) const {
  const Checkpoint& checkpoint = plan.checkpoint;
  if (!job_.spec.rule.one_row_per_key() || job_.selection.key.empty()) return;
  const auto is_lacking = [&](const Column& column) {
    const auto& field = job_.selection.routes[&column - job_.selection.offered.data()].field;
    if (field && field->is_new) return false;
    return !has_column(target, column.name) ||
           (!checkpoint.identity.empty() && !contains(checkpoint.identity, column.name));
  };
  plan.fills = upper_.rereads || (checkpoint.mark && !cursor().is_log_position &&
                                  std::ranges::any_of(job_.selection.offered, is_lacking));
  if (!plan.fills) return;
  // A fill must neither reset the table's other columns nor delete what the source has purged. So
  // delete+insert handles its new window in a later commit.
  plan.spec.rule = rule_of(kUpsert);
  plan.is_last = upper_.rereads || request_.strategy != kDeleteInsert;
}

void WindowPlanner::plan_overlap(Plan& plan) const {
  Checkpoint& checkpoint = plan.checkpoint;
  const bool with_unset = checkpoint.mark && reads_unset(false);
  if (checkpoint.mark && (plan.fills || request_.reads_overlap())) {
    const Edge floor = plan.fills ? checkpoint.lowest.value_or(checkpoint.start)
                                  : overlap_floor(checkpoint, request_.lookback_step);
    if (floor.value && checkpoint.former_mark && compare(*floor.value, *checkpoint.former_mark) > 0)
      checkpoint.former_mark.reset();
    Query query =
        query_.with({cursor(), Window{cursor().expression, floor, {checkpoint.mark}}, with_unset});
    // A row with no cursor may be superseded by one below the overlap, which is not read again.
    if (with_unset && !job_.repeatable_key.empty()) query.without = {job_.repeatable_key, cursor()};
    plan.reads.push_back({query, ReadKind::kOverlap});
  }
}

// The order matters: a transaction that is not listed after the upper bound was found has ended
// before the read, or has begun with cursors at or above that bound.
void WindowPlanner::list_open_transactions(Checkpoint& checkpoint, const TableState& target) const {
  if (!request_.reads_overlap()) return checkpoint.floors.clear();
  if (request_.dry_run) return;
  if (snapshot_ == nullptr) {
    OpenTransactions* server = source_.transactions();
    checkpoint.floors = next_floors(checkpoint, server != nullptr ? server->open_transactions()
                                                                  : std::vector<OpenTransaction>{});
  } else if (std::ranges::none_of(snapshot_->ids_with_floors, [&target](const std::string& id) {
               return has_commit(target, id);
             })) {
    checkpoint.floors = next_floors(checkpoint, snapshot_->held.open_transactions());
  }
}

void WindowPlanner::plan_window(Plan& plan) const {
  Checkpoint& checkpoint = plan.checkpoint;
  const std::optional<Value> mark = checkpoint.mark;
  // Earlier runs that found no cursor value have loaded the rows without one.
  const bool may_hold_some =
      checkpoint.ahead || checkpoint.former_mark || (!mark && checkpoint.has_cursor());
  const Edge from = mark ? above(mark) : checkpoint.start;
  std::optional<Window> fresh;
  if (upper_.mark && upper_.mark != mark) {
    checkpoint.mark = request_.step && !(upper_.rereads && plan.fills)
                          ? end_of_step(from, *upper_.mark)
                          : *upper_.mark;
    fresh = {cursor().expression, from, {checkpoint.mark}};
    plan.is_last = checkpoint.mark == upper_.mark;
  }
  if (plan.is_last && !request_.row_limit) checkpoint.ahead = false;
  if (plan.is_last && upper_.future_max) {
    fresh = {cursor().expression, from, {upper_.future_max}};
    checkpoint.ahead = true;
  }
  if (snapshot_ != nullptr && request_.reads_overlap())
    add_floor_for_unlisted(checkpoint, mark, snapshot_->preflight.upper_bound);
  // Open transactions took their times after the source went back, so none is below the mark.
  if (upper_.went_back && upper_.rereads && !is_counter(cursor().kind)) {
    for (TransactionFloor& each : checkpoint.floors) each.floor = checkpoint.mark;
  }
  // A first run has no overlap, so this read also takes the rows with no cursor value.
  const bool with_unset = !mark && reads_unset(true);
  if (fresh || with_unset) {
    plan.reads.push_back({query_.with({cursor(), fresh, with_unset}),
                          may_hold_some ? ReadKind::kOverlap : ReadKind::kNew});
  }
  if (checkpoint.mark) plan.window = {cursor().expression, from, {checkpoint.mark}};
}

// Chooses the columns by which append recognises rows that it has loaded. A column that was added
// later is NULL in older rows, so it cannot be one of them.
void WindowPlanner::choose_identity(Plan& plan, const TableState& target, bool shared) const {
  Names& identity = plan.checkpoint.identity;
  const Names loaded = names_of(job_.selection.offered);
  if (identity.empty()) identity = loaded;
  std::erase_if(identity, [&](const std::string& name) {
    return !contains(loaded, name) || !has_column(target, name);
  });
  if (request_.strategy != kAppend || !job_.cursor_is_stored()) return;
  const std::string& column = job_.spec.cursor.value().expression;
  const bool subtracts =
      std::ranges::find(plan.reads, ReadKind::kOverlap, &Read::kind) != plan.reads.end();
  if (subtracts && !contains(identity, column) && request_.reads_overlap()) {
    refuse(
        "append cannot tell which rows it has loaded, since older rows of the table lack the "
        "cursor \"{}\". Pass --cursor-boundary open, or reload with --full-refresh.",
        column);
  }

  // Two sources may use one key for different rows. So may a counter that has started over, and a
  // recreated topic.
  const bool may_reuse_keys =
      shared || cursor().is_log_position ||
      ((plan.checkpoint.former_mark || plan.probes) && is_counter(cursor().kind));
  const Names& key = job_.selection.key;
  const bool by_key =
      !may_reuse_keys && !key.empty() &&
      std::ranges::all_of(key, [&](const std::string& name) { return contains(identity, name); });
  plan.spec.identity = by_key ? key : identity;
  for (const std::string& name : job_.volatile_columns) std::erase(plan.spec.identity, name);
  plan.spec.identity.push_back(column);
}

// An empty step is measured again from the next row. That skips a gap, and windows stay contiguous.
Value WindowPlanner::end_of_step(const Edge& from, const Value& stop) const {
  const Step& step = request_.step.value();
  const auto rest = source_.bounds(between(query_, cursor(), from, {stop}), cursor());
  if (!rest) return stop;
  check_step(step, cursor().kind, "--step");
  Value end = step_end(from.value.value_or(rest->min), step, stop);
  if (compare(end, rest->min) < 0) end = step_end(rest->min, step, stop);
  return compare(end, rest->max) < 0 ? end : stop;
}

std::optional<Value> WindowPlanner::end_within_limit(const Window& window) const {
  return next_mark(source_, between(query_, cursor(), {}, window.stop), cursor(), window.start,
                   request_.row_limit);
}

// Whether to read the rows whose cursor is NULL or not finite. Also enforces --null-cursor error.
bool WindowPlanner::reads_unset(bool is_first) const {
  const bool open = !request_.reads_overlap();
  const auto exist = [&] { return has_row(source_, query_.with({cursor(), std::nullopt, true})); };
  if (request_.null_cursor == NullCursor::kError && exist()) {
    fail(ErrorKind::kData,
         "the cursor {} is NULL or not finite in some row. Fill it in, or pass --null-cursor "
         "include or skip.",
         cursor().expression);
  }
  if (open && !request_.null_cursor && is_first && exist()) {
    context_.warn(
        fmt::format("with --cursor-boundary open, the rows where {} is NULL are not loaded.",
                    cursor().expression));
  }
  return !open && request_.null_cursor.value_or(NullCursor::kInclude) == NullCursor::kInclude;
}

}  // namespace floodmark
