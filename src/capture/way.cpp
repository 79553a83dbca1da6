#include "capture/way.h"

#include "base/digest.h"
#include "capture/changes/changes_as_rows.h"
#include "capture/log_loads.h"
#include "plan/checks/loaded_columns.h"

namespace floodmark {
namespace {

// Covers every flag that decides what a row becomes, or that could refuse the table.
std::string settings_of(const ResolvedRequest& request) {
  Names masks;
  for (const std::string& given : request.mask) {
    const auto [column, mask] = Mask::parse(given);
    masks.push_back(column + ":" + mask.signature());
  }
  return digest_of(
      fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}",
                  to_string(request.strategy.value()), request.strategy_is_default,
                  request.primary_key, request.select, request.sql_exclude_columns, request.columns,
                  masks, static_cast<int>(request.schema_naming), request.validity_columns,
                  request.scope, request.without_children, request.partition_by, request.flatten,
                  request.rename, request.loaded_at, request.soft_delete),
      kDigestDigits);
}

// upsert and append leave other sources' rows alone, so they can share a table.
std::string other_loads_of(const Member& member) {
  std::string ids;
  for (const StoredState& state : member.target.states) {
    if (state.source != member.source_id && !state.load_ids.empty()) ids += state.load_ids.back();
  }
  return ids.empty() || member.strategy() == kUpsert || member.strategy() == kAppend
             ? ""
             : digest_of(ids, kDigestDigits);
}

// Explains why the log cannot be read from the table's position, or returns "".
std::string break_in_log(Member& member, const LogFacts& facts, const Lineage& lineage) {
  LogState& stored = member.checkpoint.log.value();
  if (stored.slot != facts.slot && !stored.slot.empty())
    return fmt::format(
        "it followed the slot {0}, which floodmark capture drop --slot {0} removes if nothing else "
        "does",
        stored.slot);
  if (stored.table != member.next.table) return "it followed the table " + stored.table;

  if (!lineage.gap.empty()) return lineage.gap;
  if (lineage.moved) static_cast<LogPlace&>(stored) = *lineage.moved;
  if (stored.position > facts.end) return Lineage::forked().gap;
  if (!facts.state.exists) return fmt::format("the slot {} is gone", facts.slot);
  if (!facts.state.loss.empty()) return facts.state.loss;
  if (stored.position < facts.state.confirmed)
    return fmt::format("the slot {} has moved past its position", facts.slot);
  // Only a read of every row can tell which fields the other flags have left out.
  if (member.logged.columns.empty() && stored.settings != member.next.settings)
    return "its flags have changed";
  if (stored.other_loads != member.next.other_loads) return "another source has loaded it since";
  member.needs_witness = lineage.needs_witness && stored.position > facts.state.confirmed;
  return "";
}

void take(Member& member, Way way, std::string reason) {
  member.way = way;
  member.reason = std::move(reason);
}

// A mirror needs only the rows as they are now. The other strategies keep rows that are gone, or
// their versions, so they first take what the log has.
void weigh_drift(Member& member, const Drift& drift) {
  const std::string& pending = member.checkpoint.log.value().pending_repair;
  member.reason = pending.empty() ? drift.gap : pending;
  if (member.reason.empty() && member.strategy() != kAppend) member.reason = drift.doubt;
  member.new_columns = drift.new_columns;
  member.needs_load = drift.is_reshaped;
  if (!member.reason.empty() &&
      (!drift.is_logged_throughout || member.strategy() == kCdc || member.strategy() == kAppend))
    member.way = Way::kRepair;
}

void weigh_log(Member& member, const LogFacts& facts, ChangeLog& log) {
  const LogState& stored = member.checkpoint.log.value();
  const Lineage lineage = log.trace(member.logged, stored);
  const std::string gap = break_in_log(member, facts, lineage);
  if (!gap.empty() || !member.outcome.damage.empty())
    return take(member, Way::kRepair, gap.empty() ? member.outcome.damage : gap);
  Drift drift = log.drift(stored.definition, member.logged.definition, stored.key);
  if (drift.doubt.empty()) drift.doubt = lineage.doubt;
  member.filled_columns = drift.filled_columns;
  weigh_drift(member, drift);
  member.needs_load = member.needs_load || stored.settings != member.next.settings ||
                      member.outcome.has_other_columns;
}

void check_can_append(const Member& member, const TableState& target) {
  const std::string table = to_string(target.name);
  if (member.way == Way::kCompare)
    refuse("append needs every change from the log, and {}.", member.reason);
  if (member.way == Way::kRepair && member.checkpoint.log)
    fail(ErrorKind::kData,
         "some changes are not in the log, since {}, and append must not skip them. To go on from "
         "a new copy of every "
         "row, run floodmark state reset --dest-table {}; or start again with --full-refresh.",
         member.reason, table);
  const bool was_reset = member.checkpoint.sequence > 0;
  if (member.way != Way::kFollow && target.has_rows && !was_reset && !member.request.full_refresh)
    refuse(
        "table {} has rows but no position in this log, so append would double them. Choose "
        "another --dest-table, or "
        "reload it with --full-refresh.",
        table);
}

// A load of every row would notice two keys that become one. A load of a few changes would not.
bool converts_key(const Selection& selection, bool has_any_types) {
  return std::ranges::any_of(selection.key, [&](const std::string& name) {
    const ColumnRoute& route =
        selection.routes[column_position(names_of(selection.offered), name, "the key")];
    return route.field ||
           (route.hint && (has_any_types || (route.hint->kind != kText &&
                                             route.hint->kind != route.source.type.kind)));
  });
}

void weigh_columns(Member& member, const Job& job, const Plan& plan, const TableState& target) {
  for (const std::string& column : member.logged.unpublished_columns) {
    if (contains(job.selection.origins, column))
      refuse(
          "the publication leaves out column \"{0}\", and a copy would not. Give "
          "--sql-exclude-columns {0}, or publish it.",
          column);
  }
  describe_columns(member.next, job);
  if (member.way == Way::kCompare) return;
  std::string obstacle = unsteady_part(job);
  if (obstacle.empty())
    obstacle = obstacle_to_log(member.logged, member.next.origins, member.next.key);
  if (obstacle.empty() && converts_key(job.selection, member.logged.columns.empty()))
    obstacle = "--columns or a path converts its key, and could make two keys one";
  if (obstacle.empty() && member.next.key.empty() && member.strategy() == kScd2)
    obstacle = "it has no key";
  if (!obstacle.empty()) return take(member, Way::kCompare, obstacle);
  if (member.way != Way::kFollow) return;

  const LoadedColumns& former = member.checkpoint.log.value().loaded;
  if (std::string difference = difference_from(former, job, plan, target, member.new_columns);
      !difference.empty())
    return take(member, Way::kRepair, std::move(difference));
  for (const std::string& column : member.filled_columns) {
    if (member.strategy() == kAppend || !contains(member.next.origins, column) ||
        !member.reason.empty())
      continue;
    take(member, member.strategy() == kCdc ? Way::kRepair : Way::kFollow,
         fmt::format("column \"{}\" was added, and its older rows may have values in it", column));
  }
}

}  // namespace

Names stand_in_key(const LoggedTable& table) {
  return table.has_primary_key ? Names{} : table.identity;
}

std::string obstacle_to_log(const LoggedTable& table, const Names& columns, const Names& key) {
  for (const std::string& column : table.unlogged_columns) {
    if (contains(columns, column))
      return fmt::format("column \"{}\" is generated, and the log lacks it", column);
  }
  if (key.empty()) return table.has_whole_rows ? "" : "its key is not among the columns loaded";
  if (!table.has_whole_rows && !is_within(key, table.identity))
    return fmt::format("the log names its rows by ({}), which is not its key",
                       join(table.identity));
  if (std::ranges::none_of(table.unique,
                           [&key](const Names& unique) { return is_within(unique, key); }))
    return "no unique index of NOT NULL columns keeps its key from repeating";
  return "";
}

bool choose_way(Member& member, const LogFacts& facts, ChangeLog& log) {
  const std::optional<LogState>& stored = member.checkpoint.log;
  const LoggedTable& logged = member.logged;
  if (member.request.primary_key.empty()) member.request.primary_key = stand_in_key(logged);
  if (!logged.obstacle_to_history.empty() && logged.obstacle.empty() &&
      keeps_every_change(member.strategy()))
    refuse("{} needs the values of each change, and {}.", to_string(member.strategy()),
           logged.obstacle_to_history);
  member.next = stored.value_or(LogState{});
  member.next.slot = facts.slot;
  member.next.table = to_string(logged.name);
  member.next.history = facts.state.history;
  member.next.settings = settings_of(member.request);
  member.next.other_loads = other_loads_of(member);

  if (logged.definition.empty()) {
    take(member, Way::kCompare, "it is not a table");
  } else if (!logged.obstacle.empty()) {
    take(member, Way::kCompare, logged.obstacle);
  } else if (logged.has_children && !member.request.without_children) {
    take(member, Way::kCompare, kHasChildren);
  } else if (member.request.full_refresh) {
    take(member, Way::kCopy, "--full-refresh was given");
  } else if (!stored) {
    // If it has followed another server, it is part of what readers see, and so waits for the
    // others.
    const bool has_followed =
        std::ranges::any_of(member.target.states, [&member](const StoredState& state) {
          return checkpoint_or_empty(state, member.target).log.has_value();
        });
    take(member, has_followed ? Way::kRepair : Way::kCopy,
         has_followed ? "it followed another source" : "it has no position in the log yet");
  } else {
    weigh_log(member, facts, log);
  }
  return member.way == Way::kFollow && !member.needs_load && member.reason.empty() &&
         logged.refusal.empty() && logged.unpublished_columns.empty() && !member.request.dry_run;
}

IngestReport check_way(Member& member, ChangeLog& log, Connector& source, Connector& destination,
                       RowCopier& copier) {
  if (!member.logged.refusal.empty()) refuse("{}", member.logged.refusal);
  ResolvedRequest request = member.request;
  request.dry_run = true;
  std::unique_ptr<Source> opened = log.open_source(source, request.relation);
  if (member.way == Way::kFollow) opened = with_changes_as_rows(std::move(opened), {});
  Attempt attempt(request, source.context(), std::move(opened), destination,
                  destination.open_destination(request.table));
  const TableState& target = attempt.destination().load_state(Access::kRead);
  ChangeFinder unchosen;
  Plan plan = attempt.plan(target, unchosen).value();
  const Job& job = attempt.planner().job();
  weigh_columns(member, job, plan, target);
  if (member.strategy() == kAppend) check_can_append(member, target);

  SnapshotLoad(member, {"0"}, "")
      .adjust(plan, job, attempt.source(), attempt.destination(), target);
  if (member.way == Way::kFollow && member.reason.empty()) {
    plan.reads.clear();
    plan.spec.can_sort = false;
  }
  RowCopier local;
  IngestReport report =
      attempt.preview(plan, target, member.way == Way::kCopy ? copier : local, {member.strategy()});
  if (member.checkpoint.log) report.position = member.checkpoint.log->position;
  return report;
}

}  // namespace floodmark
