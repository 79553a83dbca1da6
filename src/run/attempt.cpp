#include "run/attempt.h"

#include "base/failure_point.h"
#include "base/secrets.h"
#include "contract/distinct_reads.h"

namespace floodmark {
namespace {

// A retry must still find its own load id after other runs have committed in between.
constexpr std::size_t kLoadIdsKept = 16;
// A source that is being written may outgrow what was just measured.
constexpr std::size_t kMostWrongGuesses = 4;

}  // namespace

std::int64_t micros_of(const Instant& instant) {
  return instant.seconds * kMicrosPerSecond + instant.nanos / 1000;
}

double seconds_since(const Instant& start) {
  const std::int64_t micros = micros_of(Instant::now()) - micros_of(start);
  return static_cast<double>(std::max<std::int64_t>(micros, 0)) / kMicrosPerSecond;
}

Attempt::Attempt(const ResolvedRequest& request, const Context& context,
                 std::unique_ptr<Source> source, Connector& to,
                 std::unique_ptr<Destination> destination, SharedSnapshot* snapshot)
    : context_(context),
      snapshot_(snapshot),
      destination_(std::move(destination)),
      source_(std::move(source)),
      planner_(request, *source_, to, destination_->name_rules(), snapshot) {}

const TableState& Attempt::lock() {
  const TableState& target = destination_->load_state(Access::kWrite);
  reach(FailurePoint::kAfterLock, context_);
  return target;
}

std::optional<Plan> Attempt::plan(const TableState& target, ChangeFinder& finder) {
  std::optional<Plan> plan = planner_.plan(*destination_, target);
  if (plan) finder.adjust(*plan, planner_.job(), *source_, *destination_, target);
  return plan;
}

IngestPlan Attempt::describe(const TableState& target) const {
  return {source_->info().location, target.location, to_string(target.name)};
}

void Attempt::add_to(IngestReport& report, const Plan& plan, const LoadLayout& layout,
                     const TableState& target) const {
  if (report.commits == 0) {
    report.plan = describe(target);
    report.plan.key = planner_.job().selection.key;
    report.plan.creates = layout.creates;
    report.plan.atomicity = target.capabilities.atomicity;
    report.plan.not_copied = layout.not_copied;
    if (statements_) {
      report.plan.before_sql = statements_->before();
      report.plan.after_sql = statements_->after();
      if (!statements_->is_in_transaction())
        report.plan.atomicity +=
            "; no transaction holds --before-sql or --after-sql, so one that fails undoes nothing";
    }
    for (const Read& read : reads_for(layout, plan, planner_.job()))
      report.plan.reads.push_back(redact(source_->explain(without_repeats(read.query))));
  }
  for (const TextColumn& text : plan.text_columns) {
    if (std::ranges::count(report.plan.text_columns, text.column, &TextColumn::column) == 0)
      report.plan.text_columns.push_back(text);
  }
  report.plan.method = plan.method;
  if (!plan.method_reason.empty()) report.plan.method_reason = plan.method_reason;
  if (!report.window) report.window = plan.window;
  if (plan.window) report.window.value().stop = plan.window->stop;
  report.mark = plan.checkpoint.mark;
  for (const SchemaChange& change : layout.changes) {
    if (std::ranges::count(report.schema_changes, change.column, &SchemaChange::column) == 0)
      report.schema_changes.push_back(change);
  }
}

std::unique_ptr<Load> Attempt::prepare(Plan& plan, const TableState& target, RowCopier& copier) {
  const Job& job = planner_.job();
  if (job.request.has_user_sql() &&
      statements_.emplace(job.request, *destination_).is_in_transaction())
    plan.spec.before_changes = [this] { statements_.value().run_before(); };
  std::unique_ptr<Load> load = copier.prepare(job, plan, *destination_, target);
  if (!load->layout().creates.empty())
    plan.log.schema_copy = plan.spec.design ? SchemaCopy::kOwed : SchemaCopy::kNone;
  return load;
}

IngestReport Attempt::preview(Plan plan, const TableState& target, RowCopier& copier,
                              IngestReport report) {
  const std::unique_ptr<Load> load = prepare(plan, target, copier);
  add_to(report, plan, load->layout(), target);
  return report;
}

void Attempt::guarded(const Copy& copy, ChangeFinder& finder, const std::function<void()>& step) {
  Findings& findings = *copy.job.request.findings;
  try {
    finder.explaining(copy, step);
  } catch (const Error& error) {
    if (!copy.plan.may_have_caused(error) || contains(findings.misfits, error.what()) ||
        findings.misfits.size() == kMostWrongGuesses)
      throw;
    findings.misfits.emplace_back(error.what());
    findings.must_measure = true;
    findings.misfit_reads = copy.plan.queries();
    throw WrongGuess();
  }
}

void Attempt::stage(Plan plan, const TableState& target, RowCopier& copier, ChangeFinder& finder,
                    IngestReport report) {
  const Job& job = planner_.job();
  Staged& staged = staged_.emplace(std::move(plan), target, finder, std::move(report));
  staged.load = prepare(staged.plan, target, copier);
  std::optional<RejectedRows> rejects;
  if (job.spec.rejects)
    rejects.emplace(job, staged.plan, *staged.load,
                    job.request.from_log ? 0 : staged.report.rows.rejected);
  const Copy copy{job,
                  staged.plan,
                  *source_,
                  *staged.load,
                  context_,
                  staged.report.rows.read,
                  rejects ? &*rejects : nullptr};
  guarded(copy, finder, [&] {
    finder.copy(copy, copier);
    reach(FailurePoint::kAfterWrite, context_);
    if (rejects) staged.rejected = rejects->hand_over();
    staged.load->enlist();
  });
  add_to(staged.report, staged.plan, staged.load->layout(), target);
}

AppliedLoad Attempt::apply(const Instant& started) {
  const Job& job = planner_.job();
  const std::shared_ptr<void> ends(nullptr, [this](void*) { staged_.reset(); });
  Plan& plan = staged_.value().plan;
  const TableState& target = staged_->target;
  ChangeFinder& finder = staged_->finder;
  IngestReport& report = staged_->report;
  const Copy copy{job, plan, *source_, *staged_->load, context_};
  if (statements_ && !statements_->is_in_transaction()) statements_->run_before();
  RowCounts counts;
  guarded(copy, finder, [&] { counts = finder.apply(copy); });
  Findings& findings = *job.request.findings;
  findings = {.documents = std::move(findings.documents)};
  if (statements_ && statements_->is_in_transaction()) statements_->run_after();
  reach(FailurePoint::kAfterApply, context_);
  planner_.settle(plan, counts, target);
  finder.settle(plan, counts, copy.load);

  counts.read += counts.rejected = staged_->rejected;
  if (!plan.reads.empty()) plan.log.lacks_rejected = counts.rejected > 0;
  report.mark = plan.checkpoint.mark;
  if (plan.checkpoint.log) report.position = plan.checkpoint.log->position;
  plan.log.record({.started_at = started.text(true),
                   .seconds = seconds_since(started),
                   .strategy = report.strategy,
                   .rows = report.rows += counts,
                   .window = report.window,
                   .commits = ++report.commits});
  AppliedLoad applied{std::move(plan.state), std::move(plan.checkpoint), random_id(),
                      std::move(report), plan.is_last};
  StoredState& state = state_for(applied.update.states, job.source_id);
  state.checkpoint = applied.checkpoint.json();
  state.runs = plan.log.json();
  state.load_ids.push_back(applied.load_id);
  if (state.load_ids.size() > kLoadIdsKept) state.load_ids.erase(state.load_ids.begin());
  if (snapshot_ != nullptr) {
    snapshot_->preflight.load_ids.push_back(applied.load_id);
    // A probe only checks that the source has not restarted, and stores no floors.
    if (!plan.probes) snapshot_->ids_with_floors.push_back(applied.load_id);
  }
  return applied;
}

void Attempt::commit(const StateUpdate& update) {
  destination_->commit(update);
  if (statements_ && !statements_->is_in_transaction()) statements_->run_after();
}

}  // namespace floodmark
