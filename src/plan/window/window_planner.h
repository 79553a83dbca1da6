// Chooses the windows to read for one commit, and the checkpoint to store with them.
#pragma once

#include "plan/job/plan.h"
#include "plan/window/preflight.h"
#include "plan/window/upper_bound.h"

namespace floodmark {

// One planner serves a whole run, which has many commits with --step.
class WindowPlanner {
 public:
  WindowPlanner(const Job& job, Source& source, const Context& context,
                const SharedSnapshot* snapshot)
      : job_(job), source_(source), context_(context), snapshot_(snapshot) {}

  // The cursor value at which the run ends. It is set by plan().
  const std::optional<Value>& upper_bound() const { return upper_.mark; }

  // Call this with the table locked. `shared` says that other sources load the table too.
  Plan plan(const Checkpoint& stored, const TableState& target, bool shared);
  // Sets the checkpoint of a probing plan, from whether the load found its rows in the table.
  void settle_probe(Plan& plan, const RowCounts& counts) const;

 private:
  const Cursor& cursor() const { return job_.cursor.value(); }
  void plan_whole(Plan& plan) const;
  void plan_replace(Plan& plan) const;
  void plan_backfill(Plan& plan) const;
  void plan_increment(Plan& plan, const TableState& target);
  void settle_start(Checkpoint& checkpoint) const;
  void check_late_commits() const;
  void plan_probe(Plan& plan, const Value& top) const;
  void plan_fill(Plan& plan, const TableState& target) const;
  void plan_overlap(Plan& plan) const;
  void list_open_transactions(Checkpoint& checkpoint, const TableState& target) const;
  void plan_window(Plan& plan) const;
  void choose_identity(Plan& plan, const TableState& target, bool shared) const;
  Value end_of_step(const Edge& from, const Value& stop) const;
  std::optional<Value> end_within_limit(const Window& window) const;
  bool reads_unset(bool is_first) const;

  const Job& job_;
  const ResolvedRequest& request_ = job_.request;
  const Query& query_ = job_.selection.query;
  Source& source_;
  const Context& context_;
  const SharedSnapshot* snapshot_;  // Null unless the source is read in a shared snapshot.
  // Where a stepped run ends, and the checkpoint that it expects to find at its next step.
  UpperBound upper_;
  std::optional<Checkpoint> expected_;
};

}  // namespace floodmark
