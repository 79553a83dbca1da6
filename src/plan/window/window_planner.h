// Chooses the windows to read for one commit, and the checkpoint to store with them.
#pragma once

#include "plan/job/plan.h"
#include "plan/window/preflight.h"
#include "plan/window/upper_bound.h"

namespace floodmark {

// Serves one run of one job, which with --step has many commits.
class WindowPlanner {
 public:
  WindowPlanner(const Job& job, Source& source, const Context& context,
                const SharedSnapshot* snapshot)
      : job_(job), source_(source), context_(context), snapshot_(snapshot) {}

  // Where the run ends, once a pass is planned.
  const std::optional<Value>& upper_bound() const { return upper_.mark; }

  // Call with the table locked. `shared` says that other sources load the table too.
  Plan plan(const Checkpoint& stored, const TableState& target, bool shared);
  // Sets the checkpoint of a pass that probes, by what the load has found.
  void settle_probe(Plan& plan, const RowCounts& counts) const;

 private:
  void plan_whole(Plan& plan) const;
  void plan_replace(Plan& plan, const Cursor& cursor) const;
  void plan_backfill(Plan& plan, const Cursor& cursor) const;
  void plan_increment(Plan& plan, const Cursor& cursor, const TableState& target);
  void settle_start(Checkpoint& checkpoint, const Cursor& cursor) const;
  void check_late_commits_show(const Cursor& cursor) const;
  void plan_probe(Plan& plan, const Cursor& cursor, const Value& top) const;
  void plan_fill(Plan& plan, const TableState& target) const;
  void plan_overlap(Plan& plan, const Cursor& cursor) const;
  void list_open_transactions(Checkpoint& checkpoint, const TableState& target) const;
  void plan_window(Plan& plan, const Cursor& cursor) const;
  void choose_identity(Plan& plan, const TableState& target, bool shared) const;
  Value end_of_step(const Cursor& cursor, const Edge& from, const Value& stop) const;
  std::optional<Value> end_within_limit(const Cursor& cursor, const Window& window) const;
  bool reads_unset(const Cursor& cursor, bool is_first) const;

  const Job& job_;
  Source& source_;
  const Context& context_;
  const SharedSnapshot* snapshot_;  // Null unless the source is inside one.
  // Where a stepped run ends, and the checkpoint that it expects to find at its next step.
  UpperBound upper_;
  std::optional<Checkpoint> expected_;
};

}  // namespace floodmark
