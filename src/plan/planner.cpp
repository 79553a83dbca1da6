#include "plan/planner.h"

#include "base/failure.h"
#include "ledger/file_set.h"
#include "plan/checks/column_history.h"
#include "plan/checks/mask_checks.h"
#include "plan/checks/state_checks.h"
#include "plan/job/copied_design.h"
#include "plan/job/own_columns.h"
#include "plan/job/paths.h"
#include "plan/types/measured_types.h"
#include "plan/types/released_forms.h"
#include "plan/types/table_types.h"

namespace floodmark {
namespace {

// After another run's commit, the snapshot's older rows would overwrite newer ones.
void check_no_later_commit(const Preflight& preflight, const TableState& target) {
  for (const StoredState& state : target.states) {
    if (!state.load_ids.empty() && !contains(preflight.load_ids, state.load_ids.back()))
      throw OutsideSnapshot("another run has loaded it since.");
  }
}

// The table of rejects holds values too, so a run that erases old values must know it.
void record_rejects(const ResolvedRequest& request, const TableState& target, const RunLog& latest,
                    Plan& plan) {
  if (!request.rejects.empty() && !target.capabilities.takes_rejects)
    refuse(
        "--rejects needs a destination that commits two tables at once: PostgreSQL, MySQL, SQLite, "
        "libSQL or DuckDB. Drop it.");
  RunLog& log = plan.log;
  const bool hides_more = plan.spec.erase_old_values ||
                          !std::ranges::includes(latest.masks, log.masks) ||
                          !std::ranges::includes(latest.field_masks, log.field_masks) ||
                          !is_within(log.excluded, latest.excluded);
  if (hides_more && !latest.rejects.empty() && request.rejects.empty())
    refuse(
        "the rejects of {0} may hold values that are now masked or left out. Give --rejects {1} "
        "again, and this run deletes them.",
        to_string(target.name), latest.rejects);
  log.rejects = request.rejects.empty() ? latest.rejects : request.rejects;
  log.former_rejects = latest.former_rejects;
  if (!latest.rejects.empty() && latest.rejects != log.rejects &&
      !contains(log.former_rejects, latest.rejects))
    log.former_rejects.push_back(latest.rejects);
  if (!hides_more || latest.rejects.empty()) return;
  plan.spec.erase_old_values = true;
  for (const std::string& name : std::exchange(log.former_rejects, {}))
    plan.spec.stale_rejects.push_back(TableName::parse(name));
  plan.spec.stale_rejects.push_back(TableName::parse(log.rejects));
}

// Another source that has a checkpoint with the table, or "".
std::string other_source_in(const std::vector<StoredState>& others) {
  const auto found = std::ranges::find_if(
      others, [](const StoredState& state) { return !state.checkpoint.empty(); });
  return found != others.end() ? found->source : "";
}

}  // namespace

Planner::Planner(const ResolvedRequest& request, Source& source, Connector& destination,
                 NameRules rules, const SharedSnapshot* snapshot)
    : request_(request),
      source_(source),
      destination_(destination),
      rules_(rules),
      snapshot_(snapshot),
      source_state_(SourceState::of(request, source)),
      known_{.findings = request.findings} {
  if (source_state_->decides_columns() || may_have_paths(request)) {
    const auto unlocked = destination.open_destination(request.table);
    const TableState& target = unlocked->load_state(Access::kRead);
    if (source_state_->decides_columns()) source_state_->restore(*unlocked, target);
    if (may_have_paths(request) && target.columns) {
      known_.log = latest_log(target);
      known_.log.documents = log_of(target, source_id_of(request, source)).documents;
    }
    if (request.full_refresh) {
      known_.log.documents.clear();
      known_.log.field_forms.clear();
    }
  }
  make_job();
}

void Planner::make_job() {
  windows_.reset();
  job_.reset();
  if (source_state_->has_nothing_new()) return;
  check_masks(job_.emplace(request_, source_, rules_, destination_.context(), known_), source_);
  windows_.emplace(job(), source_, destination_.context(), snapshot_);
}

std::optional<Plan> Planner::plan(Destination& destination, const TableState& target) {
  if (snapshot_ != nullptr) check_no_later_commit(snapshot_->preflight, target);
  if (source_state_->refresh(destination, target)) make_job();
  if (!job_) return std::nullopt;
  Renames renames = renamed_columns(job(), source_, target);
  if (renames.empty()) return plan_load(destination, target);
  Plan plan = plan_load(destination, after_renames(job(), target, renames));
  std::erase_if(renames, [&](const auto& rename) { return has_column(target, rename.second); });
  plan.spec.renames = renames;
  return plan;
}

void Planner::check_ends(const TableState& target) const {
  const SourceInfo& source = source_.info();
  if (source.location == target.location && source.relation.table == target.name) {
    refuse("the source and the destination are both table {}. Choose another --dest-table.",
           to_string(target.name));
  }
  if (const auto* files = source_.listed_files();
      files != nullptr && files->includes(target.location))
    refuse("{} is among the files that are read. Write it elsewhere.", target.location);
  check_table(job(), target);
  if (request_.strategy_is_default && job().spec.rule.deletes() && !request_.full_refresh)
    check_is_replaceable(target, request_.strategy.value());
  if (!request_.partition_by.empty() && !target.capabilities.partitions)
    destination_.context().warn("--partition-by does nothing in a database.");
}

Plan Planner::plan_load(Destination& destination, const TableState& target) {
  check_ends(target);
  std::vector<StoredState> others = target.states;
  Checkpoint stored = claim_checkpoint(job(), target, others);
  const std::string other_source = other_source_in(others);

  RunLog log = log_of(target, job().source_id);
  forget_recreated_columns(source_, log, stored);
  const RunLog latest = latest_log(target);
  const MaskChanges masks = mask_changes(job(), source_, target, latest);
  const bool hides_fields = record_field_masks(job(), source_, target, latest, log);
  const bool erases =
      record_columns(job(), source_, target, latest, log) || masks.hides_old_values || hides_fields;
  log.documents = job().selection.documents;
  log.field_forms = job().selection.field_forms;
  if (!request_.full_refresh)
    log.field_forms.insert(latest.field_forms.begin(), latest.field_forms.end());
  log.masks = masks.masks;
  // A logged window may show values of the column that is now masked or excluded.
  if (erases) log.forget_windows(job().selection.shown());

  Plan plan = windows_.value().plan(stored, target, !other_source.empty());
  if (request_.strategy == kAppend && log.runs.empty() && !stored.has_cursor())
    plan.earlier_source = other_source;
  plan.log = std::move(log);
  plan.state = {std::move(others)};
  plan.spec.read_from_same_database = source_.info().location == target.location;
  plan.spec.erase_old_values = erases;
  plan.spec.withheld = withheld_names(job());
  plan.checkpoint.source_state.clear();
  if (stored.log && !stored.log->slot.empty() && !request_.from_log) {
    destination_.context().warn(
        fmt::format("table {0} no longer follows the slot {1}, which makes the source keep its "
                    "log. Unless other tables follow it, run: floodmark capture drop --slot {1}",
                    to_string(target.name), stored.log->slot));
  }
  // These hold only after a load that keeps them up, and such a load puts them back.
  plan.checkpoint.log.reset();
  plan.checkpoint.versions.reset();
  source_state_->add_to(plan, job(), target);
  plan.spec.has_checkpoint = plan.spec.has_checkpoint || !plan.checkpoint.json().empty();
  const TargetTable table{request_.table, target, latest, rules_, destination_};
  plan.log.released_forms = request_.full_refresh ? Names{} : released_forms(target, latest);
  if (!job().rewrites_every_row())
    std::ranges::copy(found_padded(table, plan.spec.columns),
                      std::back_inserter(plan.log.released_forms));
  keep_released_forms(plan.log.released_forms, rules_, plan.routes, plan.spec.columns,
                      plan.spec.scope);

  fit_to_table(job(), source_, table, plan);
  settle_types(job(), source_, destination, table, plan);
  add_own_columns(job(), target, latest, rules_, plan);
  add_design(job(), source_, target, destination_.context(), plan);
  record_rejects(request_, target, latest, plan);
  return plan;
}

void Planner::settle(Plan& plan, const RowCounts& counts, const TableState& target) {
  if (plan.probes) windows_.value().settle_probe(plan, counts);
  plan.checkpoint.had_rows = counts.inserted > 0 || (target.has_rows && !request_.full_refresh);
  source_state_->record(plan, counts, target);
  if (!plan.earlier_source.empty())
    check_all_were_new(counts, plan.earlier_source, to_string(target.name));
}

}  // namespace floodmark
