#include "capture/committer.h"

#include "base/redaction.h"
#include "run/version_finder.h"

namespace floodmark {
namespace {

void check_state_is_ours(const Member& member, const TableState& target, bool follows) {
  if (stored_text(target, member.source_id) != member.stored ||
      (follows && !checkpoint_of(member.source_id, target).log))
    throw ExamineAgain(fmt::format("the state of {} has changed", to_string(target.name)));
}

bool is_moved_by(const Member& member, const TableChanges& changes, const Flush& flush) {
  return member.way == Way::kFollow && changes.is_verified &&
         flush.end >= member.checkpoint.log.value().position;
}

// Runs a step of a load, and keeps what its failure has shown for the next examination.
void examining_again(Outcome& outcome, const std::function<void()>& step) {
  try {
    step();
  } catch (const NeedsRepair& cause) {
    throw ExamineAgain(outcome.damage = cause.what());
  } catch (const WrongGuess& cause) {
    throw ExamineAgain(cause.what());
  } catch (const CompareInstead& cause) {
    throw ExamineAgain(outcome.versions_problem = cause.what());
  }
}

}  // namespace

LogState Committer::state_after(const Member& member, const TableChanges& changes,
                                const Flush& flush, LogState state) const {
  const LogState& stored = member.checkpoint.log.value();
  state.history = facts_.state.history;
  state.position = flush.end;
  state.bookmark = changes.bookmark;
  state.rows = stored.rows;
  state.latest_micros = std::max(stored.latest_micros, changes.latest_micros);
  const auto unstored = unstored_.find(&member);
  state.last_change = changes.last_change.value_or(
      unstored != unstored_.end() ? unstored->second : stored.last_change);
  state.pending_repair = member.reason;
  if (member.strategy() == kMerge && !changes.truncations.empty())
    state.pending_repair = "it was truncated";
  // Until the log is read to where the definition was examined, it may have rows of the former one.
  state.definition = flush.end >= facts_.end ? member.logged.definition : stored.definition;
  return state;
}

void Committer::commit(const std::optional<MemberFlush>& changes, const Members& whole,
                       const LogSnapshot* snapshot) {
  std::vector<Task> tasks;
  for (std::size_t i = 0; changes && i < changes->followers.size(); ++i) {
    Member& member = *changes->followers[i];
    const TableChanges& own = changes->flush.tables[i];
    if (!is_moved_by(member, own, changes->flush)) continue;
    if (own.spool.rows() > 0 || !own.truncations.empty() || member.needs_load) {
      tasks.push_back({&member, &own, state_after(member, own, changes->flush, member.next)});
    } else if (own.last_change) {
      unstored_[&member] = *own.last_change;
    }
  }
  for (Member* member : whole) {
    if (member->way != Way::kFailed) tasks.push_back({member});
  }
  std::ranges::stable_sort(
      tasks, {}, [](const Task& task) { return std::pair(task.member->group, task.member->rank); });
  const ConnectorTraits& traits = pool_.destination().traits();
  std::map<std::size_t, Tasks> commits;
  for (const Task& task : tasks) {
    if (traits.commits_many_tables || (traits.commits_linked_tables && task.member->group != 0)) {
      commits[traits.commits_many_tables ? 0 : task.member->group].push_back(task);
      continue;
    }
    pool_.with(task.member->index, [&](std::size_t, Connector& source, Connector& destination) {
      commit_alone(task, snapshot, source, destination);
    });
  }
  for (auto& [group, together] : commits) {
    while (!together.empty() && !commit_together(together, snapshot))
      std::erase_if(together, [](const Task& task) { return task.member->way == Way::kFailed; });
  }
}

void Committer::commit_alone(const Task& task, const LogSnapshot* snapshot, Connector& source,
                             Connector& destination) {
  if (outcomes_.attempt(*task.member,
                        [&] { send(stage(task, snapshot, source, destination, nullptr)); }))
    pool_.notify([&] { land(task); });
}

// Returns false if a table has failed. The others must then be loaded again.
bool Committer::commit_together(Tasks& tasks, const LogSnapshot* snapshot) {
  std::vector<TableName> tables;
  tables.reserve(tasks.size());
  for (const Task& task : tasks) tables.push_back(task.member->request.table);
  const std::shared_ptr<Transaction> transaction = pool_.destination().begin(tables);
  for (auto first = tasks.begin(); first != tasks.end();) {
    const auto end =
        std::find_if(first + 1, tasks.end(), [group = first->member->group](const Task& task) {
          return group == 0 || task.member->group != group;
        });
    if (!load_group({first, end}, snapshot, *transaction)) return false;
    first = end;
  }
  try {
    transaction->commit();
  } catch (const Error& error) {
    if (error.transient() || error.kind() == ErrorKind::kCancelled) throw;
    for (const Task& task : tasks) outcomes_.attempt(*task.member, [&error] { throw error; });
    return true;
  }
  for (const Task& task : tasks) land(task);
  return true;
}

// Takes one table, or several that are linked. Those are applied at once, and so fail together.
bool Committer::load_group(std::span<const Task> group, const LogSnapshot* snapshot,
                           Transaction& transaction) {
  std::vector<Loading> staged;
  for (const Task& task : group) {
    if (!outcomes_.attempt(*task.member, [&] {
          pool_.with(task.member->index,
                     [&](std::size_t, Connector& source, Connector& destination) {
                       staged.push_back(stage(task, snapshot, source, destination, &transaction));
                     });
        }))
      return false;
    staged.back().attempt->source().release();
  }
  try {
    for (const Loading& loading : staged)
      pool_.with(loading.task->member->index, [&](auto&&...) { send(loading); });
    return true;
  } catch (const Error& error) {
    const auto is_compared = [](const Task& task) { return task.member->way == Way::kCompare; };
    if (error.kind() == ErrorKind::kData && group[0].member->is_linked_to_compared &&
        group[0].changes != nullptr && std::ranges::none_of(group, is_compared))
      throw ExamineAgain("a change needs the rows of a table that is compared");
    const bool masks = std::ranges::any_of(
        group, [](const Task& task) { return hides_values(task.member->request); });
    for (const Task& task : group)
      outcomes_.attempt(*task.member, [&] { with_redacted_errors(masks, [] { throw; }); });
    return false;
  }
}

void Committer::copy_each(const Members& members, const LogSnapshot& snapshot) {
  std::map<std::size_t, Member*> by_index;
  std::vector<std::size_t> indexes;
  Members linked;
  for (Member* member : members)
    (member->group != 0 ? linked.emplace_back() : by_index[indexes.emplace_back(member->index)]) =
        member;
  commit(std::nullopt, linked, &snapshot);
  const std::size_t width =
      snapshot.has_one_reader || pool_.destination().traits().loads_one_at_a_time ? 1
                                                                                  : indexes.size();
  pool_.each(indexes, width, [&](std::size_t i, Connector& source, Connector& destination) {
    commit_alone({by_index.at(i)}, &snapshot, source, destination);
  });
}

std::unique_ptr<ChangeFinder> Committer::finder_for(const Task& task, const LogSnapshot* snapshot,
                                                    Connector& destination,
                                                    const RowCopier& copier) {
  const Member& member = *task.member;
  if (task.changes != nullptr)
    return std::make_unique<FlushLoad>(member, *task.changes, task.next, log_);
  if (member.way == Way::kCompare && !member.next.key.empty() &&
      rule_of(member.strategy()).needs_whole_read())
    return std::make_unique<VersionFinder>(destination, copier, member.outcome.versions_problem);
  if (snapshot != nullptr)
    return std::make_unique<SnapshotLoad>(member, snapshot->at, snapshot->bookmark);
  return std::make_unique<SnapshotLoad>(member, LoggedCommit{facts_.end, micros_of(Instant::now())},
                                        "");
}

Committer::Loading Committer::stage(const Task& task, const LogSnapshot* snapshot,
                                    Connector& source, Connector& destination,
                                    Transaction* transaction) {
  Member& member = *task.member;
  Outcome& outcome = member.outcome;
  const bool is_whole = task.changes == nullptr;
  Relation relation = member.request.relation;
  Loading loading{&task};
  if (is_whole) {
    if (snapshot != nullptr) relation.snapshot = snapshot->held->share(relation);
    if (events_.on_start) pool_.notify([&] { events_.on_start(outcome.name); });
    if (events_.on_end)
      loading.progress_line = {nullptr, [this, &outcome](void*) {
                                 pool_.notify([&] { events_.on_end({outcome.name}); });
                               }};
  }
  RowCopier& copier = member.way == Way::kCopy ? copier_ : local_;
  loading.finder = finder_for(task, snapshot, destination, copier);
  const TableName& table = member.request.table;
  std::unique_ptr<Source> opened = log_.open_source(source, relation);
  if (!is_whole)
    opened = with_changes_as_rows(std::move(opened), rows_of(member, *task.changes, log_));
  loading.attempt =
      std::make_unique<Attempt>(member.request, source.context(), std::move(opened), destination,
                                transaction != nullptr ? transaction->open_destination(table)
                                                       : destination.open_destination(table));
  Attempt& attempt = *loading.attempt;
  const TableState& target = attempt.lock();
  check_state_is_ours(member, target, !is_whole);
  examining_again(outcome, [&] {
    attempt.stage(attempt.plan(target, *loading.finder).value(), target, copier, *loading.finder,
                  outcome.report);
  });
  return loading;
}

void Committer::send(const Loading& loading) {
  const Member& member = *loading.task->member;
  Outcome& outcome = member.outcome;
  examining_again(outcome, [&] { outcome.unconfirmed = loading.attempt->apply(started_); });
  IngestReport& report = outcome.unconfirmed.value().report;
  if (member.way == Way::kCompare) report.plan.method_reason = member.reason;
  if (loading.task->changes == nullptr &&
      (member.way == Way::kRepair || member.way == Way::kFollow))
    ++report.repairs;
  loading.attempt->commit(outcome.unconfirmed.value().update);
}

void Committer::land(const Task& task) {
  Member& member = *task.member;
  const AppliedLoad landed = std::exchange(member.outcome.unconfirmed, std::nullopt).value();
  member.outcome.note_commit(landed);
  member.checkpoint = landed.checkpoint;
  member.stored = landed.checkpoint.json();
  member.request.full_refresh = false;
  if (member.way == Way::kCompare) return;
  unstored_.erase(&member);
  member.way = Way::kFollow;
  member.next = landed.checkpoint.log.value();
  member.reason = member.next.pending_repair;
  member.needs_load = member.needs_witness = false;
}

void Committer::store_alone(Member& member, const std::string& checkpoint) {
  const auto destination = pool_.destination().open_destination(member.request.table);
  const TableState& target = destination->load_state(Access::kWrite);
  check_state_is_ours(member, target, true);
  StateUpdate update{target.states};
  state_for(update.states, member.source_id).checkpoint = checkpoint;
  destination->commit(update);
}

void Committer::advance(const MemberFlush& changes) {
  std::vector<std::pair<Member*, Checkpoint>> moved;
  std::vector<BulkStates::Change> texts;
  BulkStates* bulk = pool_.destination().bulk_states();
  for (std::size_t i = 0; i < changes.followers.size(); ++i) {
    Member& member = *changes.followers[i];
    const TableChanges& own = changes.flush.tables[i];
    if (!is_moved_by(member, own, changes.flush)) continue;
    Checkpoint checkpoint = member.checkpoint;
    checkpoint.log = state_after(member, own, changes.flush, member.checkpoint.log.value());
    // Elsewhere, taking the table's lock also clears up after a run that was killed.
    std::string text = checkpoint.json();
    if (bulk != nullptr && text == member.stored) continue;
    texts.push_back({member.target.name, member.source_id, member.stored, std::move(text)});
    moved.emplace_back(&member, std::move(checkpoint));
  }
  if (bulk != nullptr && !texts.empty()) bulk->store(texts);
  for (std::size_t i = 0; i < moved.size(); ++i) {
    Member& member = *moved[i].first;
    if (bulk == nullptr && !outcomes_.attempt(member, [&] { store_alone(member, texts[i].to); }))
      continue;
    member.checkpoint = std::move(moved[i].second);
    member.stored = texts[i].to;
    member.needs_witness = false;
    member.outcome.report.position = changes.flush.end;
    unstored_.erase(&member);
  }
}

}  // namespace floodmark
