#include "run/table_run.h"

#include "base/failure.h"
#include "run/version_finder.h"

namespace floodmark {
namespace {

Relation relation_in(const SharedSnapshot& snapshot) {
  Relation relation = snapshot.preflight.relation;
  relation.snapshot = snapshot.held.share(relation);
  return relation;
}

// Fills every field except the report and the upper bound, which need a plan.
Preflight preflight_of(const SourceInfo& source, const TableState& target, const NameRules& rules) {
  const auto address = [&rules](const std::string& location, const TableName& table) {
    return location + "#" + (rules.ignores_case ? lower(to_string(table)) : to_string(table));
  };
  Preflight found{.relation = source.relation,
                  .location = source.location,
                  .source = address(source.location, source.relation.table),
                  .destination = address(target.location, target.name)};
  for (const StoredState& state : target.states) {
    if (!state.load_ids.empty()) found.load_ids.push_back(state.load_ids.back());
  }
  return found;
}

}  // namespace

void TableRun::begin() {
  report_.strategy = request_.strategy.value();
  if (!started_) started_ = Instant::now();
}

std::unique_ptr<Attempt> TableRun::attempt_at(Connector& source, Connector& destination,
                                              Transaction* transaction,
                                              SharedSnapshot* snapshot) const {
  auto table = transaction != nullptr ? transaction->open_destination(request_.table)
                                      : destination.open_destination(request_.table);
  return std::make_unique<Attempt>(
      request_, source.context(),
      source.open_source(snapshot != nullptr ? relation_in(*snapshot) : request_.relation),
      destination, std::move(table), snapshot);
}

bool TableRun::stage(Attempt& attempt, ChangeFinder& finder) {
  const TableState& target = attempt.lock();
  is_last_staged_ = true;
  if (confirm_lost_commit(target)) return false;
  std::optional<Plan> plan = attempt.plan(target, finder);
  if (!plan) {
    report_.plan = attempt.describe(target);
    if (const auto update = attempt.planner().idle_update(target))
      attempt.destination().commit(*update);
    return false;
  }
  is_last_staged_ = plan->is_last;
  attempt.stage(*std::move(plan), target, *copier_, finder, report_);
  return true;
}

void TableRun::send(Attempt& attempt) {
  attempt.commit(unconfirmed_.emplace(attempt.apply(started_.value())).update);
}

void TableRun::land() {
  if (const auto landed = std::exchange(unconfirmed_, std::nullopt)) report_ = landed->report;
  report_.seconds = seconds_since(started_.value());
  is_done_ = is_last_staged_;
}

// Returns true if a commit whose reply was lost has landed, and was the run's last.
bool TableRun::confirm_lost_commit(const TableState& target) {
  const auto sent = std::exchange(unconfirmed_, std::nullopt);
  if (!sent || !has_commit(target, sent->load_id)) return false;
  report_ = sent->report;
  return sent->is_last;
}

IngestReport TableRun::load(Connector& source, Connector& destination, SharedSnapshot* snapshot) {
  begin();
  for (Retries retries(first_wait_); !is_done_;) {
    const std::int64_t commits = report_.commits;
    try {
      for (const auto attempt = attempt_at(source, destination, nullptr, snapshot); !is_done_;
           land()) {
        VersionFinder finder(destination, *copier_, versions_problem_);
        if (stage(*attempt, finder)) send(*attempt);
      }
    } catch (const WrongGuess& cause) {
      source.context().trace(cause.what());
    } catch (const CompareInstead& cause) {
      versions_problem_ = cause.what();
    } catch (const Error& error) {
      if (report_.commits > commits) retries.reset();
      if (retries.wait_after(error, source.context())) continue;
      if (!error.transient() || !unconfirmed_) throw;
      fail(error.kind(), "{} The commit may or may not have landed; either way the table is whole.",
           error.what());
    }
  }
  return report_;
}

Preflight TableRun::preflight(Connector& source, Connector& destination) const {
  ResolvedRequest request = request_;
  request.only_checks = !request.dry_run;
  request.dry_run = true;
  const Instant start = Instant::now();
  for (Retries retries(first_wait_);;) {
    try {
      auto table = destination.open_destination(request.table);
      Attempt attempt(request, source.context(), source.open_source(request.relation), destination,
                      std::move(table));
      const TableState& target = attempt.destination().load_state(Access::kRead);
      Preflight found =
          preflight_of(attempt.source().info(), target, attempt.destination().name_rules());
      found.report = {request.strategy.value(), attempt.describe(target)};
      // Choosing the method may scan the table, which is worth it only if the plan is to be shown.
      ChangeFinder unchosen;
      VersionFinder chosen(destination, *copier_, "");
      if (const auto plan = attempt.plan(target, request_.dry_run ? chosen : unchosen)) {
        found.report = attempt.preview(*plan, target, *copier_, found.report);
        found.upper_bound = attempt.planner().upper_bound();
      }
      found.report.seconds = seconds_since(start);
      return found;
    } catch (const Error& error) {
      if (!retries.wait_after(error, source.context())) throw;
    }
  }
}

}  // namespace floodmark
