#include "plan/checks/state_checks.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "data/value_order.h"
#include "state/run_log.h"

namespace floodmark {
namespace {

constexpr std::string_view kWayOut =
    "Say where to go on with floodmark state set, or reload with --full-refresh.";

void check_history(const Job& job, const TableState& target) {
  const Names history =
      history_columns(target, job.request.validity_columns, job.selection.offered);
  if (!history.empty() && job.request.strategy != kScd2) {
    refuse(
        "table {} holds scd2 history, which {} would destroy. Use scd2, or give the history up "
        "with --full-refresh.",
        to_string(target.name), to_string(job.request.strategy.value()));
  }
  if (!history.empty() && history != job.spec.validity) {
    refuse(
        "table {} keeps its history in other columns. Pass --validity-columns {}, or start again "
        "with --full-refresh.",
        to_string(target.name), join(history, ","));
  }
  if (history.empty() && job.request.strategy == kScd2 && target.has_rows) {
    refuse(
        "table {} has rows but no scd2 history. Choose another --dest-table, or replace them with "
        "--full-refresh.",
        to_string(target.name));
  }
}

// If the table lacks a key column, its rows would match nothing.
void check_key(const Job& job, const TableState& target) {
  if (!target.has_rows || job.spec.rule.on_match == WriteRule::OnMatch::kNothing) return;
  for (const std::string& name : job.spec.key) {
    if (!has_column(target, name))
      refuse(
          "the key has the column \"{}\", which the rows of {} lack. Give another --primary-key, "
          "or reload with --full-refresh.",
          name, to_string(target.name));
  }
}

void check_capability(const ResolvedRequest& request, const TableState& target) {
  const auto& cannot = target.capabilities.cannot;
  const auto reason = cannot.find(request.full_refresh ? kReplace : request.strategy.value());
  if (reason == cannot.end()) return;
  Names possible;
  for (const WriteStrategy strategy : kWriteStrategies) {
    if (!cannot.contains(strategy)) possible.emplace_back(to_string(strategy));
  }
  refuse(
      "{} cannot be used on table {}: {}. {}",
      request.full_refresh ? "--full-refresh" : to_string(request.strategy.value()),
      to_string(target.name), reason->second,
      possible.empty() ? "Choose another --dest-table." : "It can take: " + join(possible) + ".");
}

Checkpoint take(StoredState& state, const TableState& target) {
  Checkpoint checkpoint = checkpoint_of(state, target);
  state.checkpoint.clear();
  return checkpoint;
}

void check_fingerprint(const Fingerprint& stored, const Fingerprint& now,
                       const std::string& table) {
  const auto check = [&table](std::string_view what, const std::string& before,
                              const std::string& after) {
    if (before == after) return;
    refuse("the mark of {} was made with another {} ({}), so rows would be skipped. {}", table,
           what, before.empty() ? "none" : excerpt(before, 80), kWayOut);
  };
  check("cursor", stored.cursor, now.cursor);
  check("filter", stored.filter, now.filter);
  check("query", stored.query, now.query);
}

Value rounded_down(const Value& value, ValueKind kind) {
  if (kind == ValueKind::kDate)
    return Value::parse(kind,
                        date_text(static_cast<std::int32_t>(Instant::parse(value.text()).day())));
  if (kind != ValueKind::kInteger) return Value::parse(kind, value.text());
  const Decimal number = Decimal::parse(value.text());
  const std::int64_t whole = parse_integer(split(number.text(), '.')[0]);
  return Value::parse(
      kind, std::to_string(number.scale() > 0 && !number.is_positive() ? whole - 1 : whole));
}

// Converts the checkpoint when the cursor's inferred type changes: today's file may have 2 where
// yesterday's had 1.5, or a time where that had a date.
void follow_inferred_kind(ValueKind kind, Checkpoint& checkpoint) {
  const ValueKind before = checkpoint.mark.value().kind();
  const auto is_zoneless = [](ValueKind each) {
    return each == ValueKind::kDate || each == ValueKind::kTimestamp;
  };
  if (!(is_numeric(before) && is_numeric(kind)) && !(is_zoneless(before) && is_zoneless(kind)))
    return;
  const auto follow = [kind](std::optional<Value>& value) {
    if (value) value = rounded_down(*value, kind);
  };
  follow(checkpoint.mark);
  follow(checkpoint.former_mark);
  follow(checkpoint.start.value);
  if (checkpoint.lowest) follow(checkpoint.lowest->value);
  checkpoint.ahead = true;
}

// Checks that the run can resume from the mark, and converts the mark to the cursor's type.
void check_mark(const Job& job, const Cursor& cursor, Checkpoint& checkpoint,
                const std::string& table) {
  if (!checkpoint.mark) {
    if (checkpoint.fingerprint != job.fingerprint) checkpoint = {.backfill = checkpoint.backfill};
    return;
  }
  if (checkpoint.origin != MarkOrigin::kRun) {
    if (cursor.guessed) return;
    checkpoint.mark =
        parse_option("the mark that was set by hand", cursor.kind, checkpoint.mark->text());
    checkpoint.origin = MarkOrigin::kRun;
    checkpoint.unreached = true;
    // The first run's start stays valid, unless the mark is not above it or the cursor has changed.
    const std::optional<Value>& start = checkpoint.start.value;
    if (checkpoint.fingerprint.cursor != job.fingerprint.cursor ||
        !(start && compare(*start, *checkpoint.mark) < 0)) {
      checkpoint.start = {};
      checkpoint.lowest.reset();
    }
  } else {
    check_fingerprint(checkpoint.fingerprint, job.fingerprint, table);
  }
  if (cursor.type.inferred && !cursor.guessed && checkpoint.mark->kind() != cursor.kind)
    follow_inferred_kind(cursor.kind, checkpoint);
  const Value& mark = checkpoint.mark.value();
  if (mark.kind() != cursor.kind && !cursor.guessed) {
    refuse("the mark of {} is of type {}, but the cursor is now of type {}. {}", table,
           to_string(mark.kind()), to_string(cursor.kind), kWayOut);
  }
  const Edge start = job.interval(mark.kind()).start;
  if (start.value && job.request.relation.binds(":interval_start") &&
      compare(*start.value, mark) > 0) {
    refuse(
        "--interval-start is above the mark of {}, {}, so the query would skip the rows between. "
        "Drop it, or add --interval-end.",
        table, mark.text());
  }
}

void check_append(const Job& job, const Cursor& cursor, const Checkpoint& checkpoint,
                  const std::string& table) {
  if (!job.is_backfill()) {
    if (checkpoint.has_cursor() || job.request.interval_start) return;
    refuse(
        "table {} has rows but no mark from this source, so append would double them. Say where to "
        "begin with --interval-start or floodmark state set, or reload with --full-refresh.",
        table);
  }
  if (!checkpoint.mark || cursor.guessed) return;
  const Value mark = parse_option("the stored mark", cursor.kind, checkpoint.mark->text());
  const Value end = job.interval(cursor.kind).stop.value.value();
  if (cursor.kind == ValueKind::kText ? end.text() > mark.text() : compare(end, mark) > 0) {
    refuse(
        "this backfill reaches above the mark of {}, {}, so the next run would append those rows "
        "again. End it at the mark, or drop --interval-end.",
        table, mark.text());
  }
}

}  // namespace

void check_table(const Job& job, const TableState& target) {
  if (!job.request.full_refresh) check_history(job, target);
  check_capability(job.request, target);
  if (!job.request.full_refresh) check_key(job, target);
}

void check_is_replaceable(const TableState& target, WriteStrategy strategy) {
  if (!target.has_rows) return;
  const RunLog latest = latest_log(target);
  // The log outlives a table that is dropped, and another may have taken its name.
  if (latest.runs.empty() || !std::ranges::all_of(latest.origins, [&](const auto& loaded) {
        return has_column(target, loaded.first);
      })) {
    refuse(
        "table {} has rows that floodmark did not load, and the default strategy would delete "
        "them. Name a strategy with --incremental-strategy: {} does delete them.",
        to_string(target.name), to_string(strategy));
  }
  if (const WriteStrategy last = latest.runs.back().strategy;
      last != kReplace && last != strategy) {
    refuse(
        "table {0} was last loaded by {1}, and the default strategy would delete its rows. Give "
        "--incremental-strategy {1}, or {2} to delete them.",
        to_string(target.name), to_string(last), to_string(strategy));
  }
}

void check_all_were_new(const RowCounts& counts, const std::string& other,
                        const std::string& table) {
  if (counts.inserted >= counts.read) return;
  fail(ErrorKind::kData,
       "{} of the rows read are identical to rows that {} has from another source, so nothing was "
       "changed. If that source has only moved, give --state-name {}. Else add a column that tells "
       "the two apart, with --select.",
       counts.read - counts.inserted, table, other);
}

Checkpoint claim_checkpoint(const Job& job, const TableState& target,
                            std::vector<StoredState>& states) {
  if (job.request.starts_over()) {
    for (StoredState& state : states) state.checkpoint.clear();
    return {};
  }
  Checkpoint checkpoint = take(state_for(states, job.source_id), target);
  for (StoredState& other : states) {
    const Checkpoint theirs = checkpoint_of(other, target);
    if (theirs.origin == MarkOrigin::kManualUnclaimed && !checkpoint.has_cursor()) {
      checkpoint = take(other, target);
    } else if (!theirs.has_cursor()) {
      // Store that an emptied table lost its mark, or this run's rows would revive the mark.
      other.checkpoint = theirs.json();
    }
  }
  if (!job.cursor)
    return job.request.strategy == kAppend && !job.request.filesystem_incremental ? Checkpoint{}
                                                                                  : checkpoint;
  if (job.keeps_mark()) check_mark(job, *job.cursor, checkpoint, to_string(target.name));
  if (job.request.strategy == kAppend && (target.has_rows || job.is_backfill()))
    check_append(job, *job.cursor, checkpoint, to_string(target.name));
  return checkpoint;
}

}  // namespace floodmark
