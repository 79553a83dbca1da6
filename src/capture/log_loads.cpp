#include "capture/log_loads.h"

#include "data/prefetch.h"
#include "plan/checks/loaded_columns.h"

namespace floodmark {
namespace {

using Remove = WriteRule::Remove;

void add_column(Plan& plan, const Column& column, const std::optional<std::string>& constant = {}) {
  plan.spec.columns.push_back(column);
  plan.routes.push_back(
      {.source = column, .is_constant = constant.has_value(), .constant = constant});
}

void check_names_are_free(const Job& job) {
  for (const Extra extra : stored_extras(job.request.strategy.value())) {
    const std::string name = column_for(extra).name;
    if (std::ranges::any_of(job.selection.offered, [&name](const Column& column) {
          return equal_ignoring_case(column.name, name);
        }))
      refuse(
          "{} from a log adds the column \"{}\", and the source has one. Give that another name "
          "with --rename, or leave it out.",
          to_string(job.request.strategy.value()), name);
  }
}

void mark_deletes(LoadSpec& spec, const LogPosition& position) {
  spec.soft_delete = {std::string(kSoftDeleteColumn)};
  spec.stamps.emplace(column_for(Extra::kPosition).name, Value::parse(ValueKind::kText, position));
  spec.stamps.emplace(column_for(Extra::kSyncedAt).name,
                      Value::parse(ValueKind::kTimestampTz, stamp_text(micros_of(Instant::now()))));
}

std::vector<std::size_t> places_in(const Names& all, const Names& some) {
  std::vector<std::size_t> places;
  for (const std::string& name : some)
    places.push_back(column_position(all, name, "the table's state"));
  return places;
}

[[noreturn]] void examine_columns_again(const Member& member) {
  member.outcome.has_other_columns = true;
  throw ExamineAgain("a table's columns changed");
}

// The columns for which the log's rows have cells.
Names logged_names(const Member& member) {
  if (!member.logged.columns.empty()) return names_of(member.logged.columns);
  Names names;
  std::set<std::string_view> seen;
  std::ranges::copy_if(member.next.origins, std::back_inserter(names),
                       [&seen](const std::string& name) { return seen.insert(name).second; });
  return names;
}

// The changes were read with the columns that were examined, so no others may decode them.
void check_same_columns(const Member& member, const Job& job, const Source& source) {
  const auto was_examined = [&member](const Column& column) {
    const Column* examined = find_column(member.logged.columns, column.name);
    return member.logged.columns.empty() ||
           (examined != nullptr && same_native(examined->type, column.type));
  };
  if (!std::ranges::all_of(source.columns(), was_examined) ||
      job.selection.origins != member.next.origins)
    examine_columns_again(member);
}

}  // namespace

void describe_columns(LogState& state, const Job& job) {
  const Selection& selection = job.selection;
  state.origins = selection.origins;
  state.loaded = loaded_columns(job);
  state.key.clear();
  for (const std::size_t part : places_in(names_of(selection.offered), selection.key))
    state.key.push_back(selection.origins[part]);
}

Feed feed_of(const Member& member) {
  const LogState& stored = member.checkpoint.log.value();
  return {.strategy = member.strategy(),
          .origins = places_in(logged_names(member), member.next.origins),
          .key = places_in(member.next.origins, member.next.key),
          .position = stored.position,
          .latest_micros = stored.latest_micros,
          .witness = member.needs_witness ? std::optional(stored.last_change) : std::nullopt};
}

FollowedTable followed_table(const Member& member) {
  return {member.logged.name,
          member.request.relation,
          member.checkpoint.log.value(),
          member.logged.definition,
          logged_names(member),
          member.next.key,
          member.checkpoint.source_state,
          member.strategy()};
}

FlushRows rows_of(const Member& member, const TableChanges& changes, ChangeLog& log) {
  return {&changes.spool, member.next.origins,
          [&member, &log](const Names& wanted, const WireSchema& columns) {
            if (!is_within(wanted, member.next.origins)) examine_columns_again(member);
            return log.decoder(member.logged, places_in(logged_names(member), wanted), columns);
          }};
}

void SnapshotLoad::adjust(Plan& plan, const Job& job, Source& /*source*/,
                          Destination& /*destination*/, const TableState& /*target*/) {
  check_names_are_free(job);
  next_ = member_.next;
  describe_columns(next_, job);
  at_.micros = std::max(at_.micros, next_.latest_micros + 1);
  plan.checkpoint.sequence = member_.checkpoint.sequence + (member_.strategy() == kAppend ? 1 : 0);
  const std::map<Extra, std::string> constants = {
      {Extra::kIsDeleted, "false"},
      {Extra::kPosition, at_.position},
      {Extra::kSyncedAt, stamp_text(micros_of(Instant::now()))},
      {Extra::kOperation, "snapshot"},
      {Extra::kSequence, std::to_string(plan.checkpoint.sequence)},
      {Extra::kCommittedAt, stamp_text(at_.micros)}};
  for (const Extra extra : stored_extras(member_.strategy()))
    add_column(plan, column_for(extra), constants.at(extra));
  if (member_.strategy() == kMerge && !job.request.full_refresh) {
    plan.spec.rule.remove = Remove::kUnmatched;
    mark_deletes(plan.spec, at_.position);
    plan.spec.can_sort = false;
  }
  plan.spec.version_time = Instant::from_ticks(at_.micros, kMicrosPerSecond);
  plan.spec.has_checkpoint = true;
  plan.earlier_source.clear();
  plan.method = member_.way == Way::kCompare ? ChangeMethod::kComparison : ChangeMethod::kLog;
  plan.method_reason = member_.reason;
}

void SnapshotLoad::settle(Plan& plan, const RowCounts& counts, const Load& load) {
  if (member_.way == Way::kCompare) return;
  next_.position = at_.position;
  next_.bookmark = bookmark_;
  next_.definition = member_.logged.definition;
  next_.last_change = {at_.position, LoggedCommit::kNoTime};
  next_.pending_repair.clear();
  next_.rows = counts.read;
  next_.latest_micros = load.version_time() ? micros_of(load.version_time().value()) : at_.micros;
  if (member_.strategy() == kCdc) plan.checkpoint.had_rows = next_.rows > 0;
  plan.checkpoint.log = next_;
}

void FlushLoad::adjust(Plan& plan, const Job& job, Source& source, Destination& /*destination*/,
                       const TableState& target) {
  check_same_columns(member_, job, source);
  const LoadedColumns& former = member_.checkpoint.log.value().loaded;
  if (const std::string difference =
          difference_from(former, job, plan, target, member_.new_columns);
      !difference.empty())
    throw NeedsRepair(difference);
  if (plan.log.lacks_rejected && !changes_.unsent.empty())
    throw NeedsRepair("a change leaves out a value, which a rejected row may lack");
  columns_ = {.key = feed_of(member_).key, .stored = stored_extras(member_.strategy())};
  for (const Extra extra : columns_.stored) {
    if (!has_column(target, column_for(extra).name))
      throw NeedsRepair(
          fmt::format("the table has lost its column \"{}\"", column_for(extra).name));
    add_column(plan, column_for(extra));
  }
  // The log's keys are never NULL, but the row that append makes of a truncation has none.
  for (ColumnRoute& route : plan.routes) route.is_key = false;
  add_helpers(plan, job);
  plan.reads.clear();
  plan.spec.rule.remove = Remove::kNothing;
  plan.spec.key_is_declared = plan.spec.can_sort = false;
  if (member_.strategy() == kMerge) mark_deletes(plan.spec, next_.position);
  plan.spec.has_checkpoint = true;
  plan.earlier_source.clear();
  plan.method = ChangeMethod::kLog;
}

void FlushLoad::add_helpers(Plan& plan, const Job& job) {
  LoadSpec& spec = plan.spec;
  const std::size_t stored = spec.columns.size();
  if (!changes_.unsent.empty()) {
    for (const std::size_t i : changes_.unsent)
      spec.partial.columns.push_back(job.selection.offered[i].name);
    if (member_.strategy() == kAppend) spec.partial.latest_by = column_for(Extra::kSequence).name;
    for (std::size_t part = 0; part < columns_.key.size(); ++part) {
      spec.columns.push_back(
          {base_key_column(part), job.selection.offered[columns_.key[part]].type});
      plan.routes.push_back(ColumnRoute(plan.routes[columns_.key[part]]));
    }
    columns_.helpers.push_back(Extra::kUnsent);
  }
  if (member_.strategy() == kScd2) {
    spec.versions = {changes_.truncations};
    columns_.helpers.insert(columns_.helpers.end(), {Extra::kCommitTime, Extra::kCommit});
  }
  spec.helper_columns = spec.columns.size() - stored + columns_.helpers.size();
  if (spec.versions || (member_.strategy() == kCdc && changes_.has_deletes)) {
    spec.last_column = LastColumn::kDeleted;
    columns_.helpers.push_back(Extra::kDeletesKey);
  }
  for (const Extra extra : columns_.helpers) add_column(plan, column_for(extra));
}

void FlushLoad::copy(const Copy& copy, RowCopier& /*copier*/) {
  const LoadLayout& layout = copy.load.layout();
  const WireSchema read = read_columns(copy.plan.routes, layout.columns);
  std::vector<std::size_t> origins = feed_of(member_).origins;
  WireSchema decoded(read.begin(), read.begin() + std::ssize(origins));
  for (std::size_t part = 0; part < columns_.key.size() && !changes_.unsent.empty(); ++part) {
    origins.push_back(std::size_t{origins[columns_.key[part]]});
    decoded.push_back(read[next_.origins.size() + columns_.stored.size() + part]);
  }
  Prefetch rows(
      convert(change_rows(changes_, columns_, log_.decoder(member_.logged, origins, decoded), read,
                          member_.checkpoint.sequence),
              copy.plan.routes, layout.columns, copy.check()));
  copy.load.write(rows, ReadKind::kNew);
}

void FlushLoad::explaining(const Copy& copy, const std::function<void()>& step) {
  try {
    step();
  } catch (const BadRow& bad) {
    // The attempt tries again with another type.
    if (copy.plan.may_have_caused(bad) && !copy.job.request.findings->must_measure) throw;
    // Correcting the row in the source does not take its value out of the log.
    if (member_.strategy() == kCdc)
      throw NeedsRepair("the log has a value that the destination cannot take");
    fail(ErrorKind::kData,
         "{} The log keeps it even then. To give up the changes since the last commit, and go on "
         "from the rows as they are now, run floodmark state reset --dest-table {}.",
         named_by_key(copy.job, bad).value_or(bad).what(), to_string(copy.job.request.table));
  } catch (const MissingBaseRow&) {
    throw NeedsRepair("the table lacks a row that the log has changed");
  }
}

void FlushLoad::settle(Plan& plan, const RowCounts& counts, const Load& /*load*/) {
  next_.rows += counts.inserted - counts.deleted;
  if (member_.strategy() == kCdc) plan.checkpoint.had_rows = next_.rows > 0;
  plan.checkpoint.sequence =
      member_.checkpoint.sequence + (member_.strategy() == kAppend ? counts.read : 0);
  plan.checkpoint.log = next_;
}

}  // namespace floodmark
