// Decides what each commit of one table's run reads and stores. It queries the source and the
// destination, and writes to neither.
//
//   Planner planner(request, source, destination, rules, nullptr);
//   if (std::optional<Plan> plan = planner.plan(table, table.load_state(Access::kWrite))) ...
#pragma once

#include "plan/source_state.h"
#include "plan/window/window_planner.h"

namespace floodmark {

class Planner {
 public:
  // Runs the checks that need only the source. All the arguments must outlive the planner.
  Planner(const ResolvedRequest& request, Source& source, Connector& destination, NameRules rules,
          const SharedSnapshot* snapshot);

  // Refuses a load that could lose, duplicate or leak rows. Returns no plan if nothing is new.
  std::optional<Plan> plan(Destination& destination, const TableState& target);
  // Returns the state to commit, if any, when there is no plan.
  std::optional<StateUpdate> idle_update(const TableState& target) {
    return source_state_->idle_update(target);
  }
  // Completes the plan's checkpoint from the load's counts. Fails if they must not be committed.
  void settle(Plan& plan, const RowCounts& counts, const TableState& target);

  // These two are valid once plan() has returned a plan.
  const Job& job() const { return job_.value(); }
  const std::optional<Value>& upper_bound() const { return windows_.value().upper_bound(); }

 private:
  void make_job();
  void check_ends(const TableState& target) const;
  Plan plan_load(Destination& destination, const TableState& target);

  const ResolvedRequest& request_;
  Source& source_;
  Connector& destination_;
  NameRules rules_;
  const SharedSnapshot* snapshot_;
  std::unique_ptr<SourceState> source_state_;
  KnownDocuments known_;
  std::optional<Job> job_;  // Empty if the source has nothing new.
  std::optional<WindowPlanner> windows_;
};

}  // namespace floodmark
