#include "run/table_run.h"

#include "base/failure.h"
#include "base/failure_point.h"
#include "base/secrets.h"
#include "plan/planner.h"

namespace floodmark {
namespace {

// A retry must still find its own load id after other runs have committed in between.
constexpr std::size_t kLoadIdsKept = 16;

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
                  .source = address(source.location, source.relation.table),
                  .destination = address(target.location, target.name)};
  for (const StoredState& state : target.states) {
    if (!state.load_ids.empty()) found.load_ids.push_back(state.load_ids.back());
  }
  return found;
}

double seconds_since(const Instant& start) {
  const Instant now = Instant::now();
  const std::int64_t micros =
      (now.seconds - start.seconds) * kMicrosPerSecond + (now.nanos - start.nanos) / 1000;
  return static_cast<double>(std::max<std::int64_t>(micros, 0)) / kMicrosPerSecond;
}

}  // namespace

// Holds what a retry must discard: both connections, and all that was learnt through them.
struct TableRun::Attempt {
  Attempt(const ResolvedRequest& request, Connector& from, Connector& to, SharedSnapshot* snapshot)
      : context(from.context()),
        snapshot(snapshot),
        destination(to.open_destination(request.table)),
        source(from.open_source(snapshot != nullptr ? relation_in(*snapshot) : request.relation)),
        planner(request, *source, to, destination->name_rules(), snapshot) {}

  IngestPlan describe(const TableState& target) const {
    return {source->info().location, target.location, to_string(target.name)};
  }

  // Adds the plan to the report, except for its row counts.
  IngestReport add_to(IngestReport report, const Plan& plan, const LoadLayout& layout,
                      const TableState& target) const {
    if (report.commits == 0) {
      report.plan = describe(target);
      report.plan.key = planner.job().selection.key;
      report.plan.creates = layout.creates;
      report.plan.atomicity = target.capabilities.atomicity;
      for (const Read& read : reads_for(layout, plan, planner.job()))
        report.plan.reads.push_back(redact(source->explain(read.query)));
    }
    if (!report.window) report.window = plan.window;
    if (plan.window) report.window.value().stop = plan.window->stop;
    report.mark = plan.checkpoint.mark;
    for (const SchemaChange& change : layout.changes) {
      if (std::ranges::count(report.schema_changes, change.column, &SchemaChange::column) == 0)
        report.schema_changes.push_back(change);
    }
    return report;
  }

  const Context& context;
  SharedSnapshot* snapshot;
  std::unique_ptr<Destination> destination;
  std::unique_ptr<Source> source;
  Planner planner;
};

// Returns whether there is more to do, as there may be with --step.
bool TableRun::load_one_commit(Attempt& attempt) {
  Destination& destination = *attempt.destination;
  Planner& planner = attempt.planner;

  const TableState& target = destination.load_state(Access::kWrite);
  reach(FailurePoint::kAfterLock, attempt.context);
  if (confirm_lost_commit(target)) return false;

  std::optional<Plan> plan = planner.plan(destination, target);
  if (!plan) {
    report_.plan = attempt.describe(target);
    if (const auto update = planner.idle_update(target)) destination.commit(*update);
    return false;
  }

  const std::unique_ptr<Load> load = copier_->prepare(planner.job(), *plan, destination, target);
  const RowCounts counts = copier_->copy_and_apply(
      {planner.job(), *plan, *attempt.source, *load, attempt.context, report_.rows.read});
  reach(FailurePoint::kAfterApply, attempt.context);
  planner.settle(*plan, counts, target);

  IngestReport report = attempt.add_to(report_, *plan, load->layout(), target);
  report.rows += counts;
  commit(attempt, *plan, std::move(report));
  return !plan->is_last;
}

void TableRun::commit(Attempt& attempt, Plan& plan, IngestReport report) {
  const std::string load_id = random_id();
  plan.log.record({.started_at = started_.value().text(true),
                   .seconds = seconds_since(started_.value()),
                   .strategy = report.strategy,
                   .rows = report.rows,
                   .window = report.window,
                   .commits = ++report.commits});
  StateUpdate update = std::move(plan.state);
  StoredState& state = state_for(update.states, attempt.planner.job().source_id);
  state.checkpoint = plan.checkpoint.json();
  state.runs = plan.log.json();
  state.load_ids.push_back(load_id);
  if (state.load_ids.size() > kLoadIdsKept) state.load_ids.erase(state.load_ids.begin());
  if (attempt.snapshot != nullptr) {
    attempt.snapshot->preflight.load_ids.push_back(load_id);
    // A probe only checks that the source has not restarted, and stores no floors.
    if (!plan.probes) attempt.snapshot->ids_with_floors.push_back(load_id);
  }

  unconfirmed_ = {load_id, report, plan.is_last};
  attempt.destination->commit(update);
  unconfirmed_.reset();
  report_ = std::move(report);
}

// Returns true if a commit whose reply was lost has landed, and was the run's last.
bool TableRun::confirm_lost_commit(const TableState& target) {
  const auto sent = std::exchange(unconfirmed_, std::nullopt);
  if (!sent || !has_commit(target, sent->load_id)) return false;
  report_ = sent->report;
  return sent->is_last;
}

IngestReport TableRun::load(Connector& source, Connector& destination, SharedSnapshot* snapshot) {
  report_.strategy = request_.strategy.value();
  if (!started_) started_ = Instant::now();
  for (Retries retries(first_wait_);;) {
    const std::int64_t commits = report_.commits;
    try {
      Attempt attempt(request_, source, destination, snapshot);
      while (load_one_commit(attempt)) {
      }
      break;
    } catch (const Error& error) {
      if (report_.commits > commits) retries.reset();
      if (retries.wait_after(error, source.context())) continue;
      if (!error.transient() || !unconfirmed_) throw;
      fail(error.kind(), "{} The commit may or may not have landed; either way the table is whole.",
           error.what());
    }
  }
  report_.seconds = seconds_since(started_.value());
  return report_;
}

Preflight TableRun::preflight(Connector& source, Connector& destination) const {
  ResolvedRequest request = request_;
  request.dry_run = true;
  const Instant start = Instant::now();
  for (Retries retries(first_wait_);;) {
    try {
      Attempt attempt(request, source, destination, nullptr);
      const TableState& target = attempt.destination->load_state(Access::kRead);
      Preflight found =
          preflight_of(attempt.source->info(), target, attempt.destination->name_rules());
      found.report = {request.strategy.value(), attempt.describe(target)};
      if (const auto plan = attempt.planner.plan(*attempt.destination, target)) {
        const auto load =
            copier_->prepare(attempt.planner.job(), *plan, *attempt.destination, target);
        found.report = attempt.add_to(found.report, *plan, load->layout(), target);
        found.upper_bound = attempt.planner.upper_bound();
      }
      found.report.seconds = seconds_since(start);
      return found;
    } catch (const Error& error) {
      if (!retries.wait_after(error, source.context())) throw;
    }
  }
}

}  // namespace floodmark
