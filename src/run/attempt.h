// One attempt at a table: both its connections, and all that was learnt through them. A retry
// discards it.
#pragma once

#include "data/time_text.h"
#include "plan/planner.h"
#include "run/change_finder.h"
#include "run/rejected_rows.h"
#include "run/user_statements.h"

namespace floodmark {

// A load that is applied, and that Destination::commit() has yet to make visible.
struct AppliedLoad {
  StateUpdate update;
  Checkpoint checkpoint;
  std::string
      load_id;  // If the reply to the commit is lost, this id in the state tells that it landed.
  IngestReport report;  // The run's report if the commit lands.
  bool is_last = true;
};

// A value did not fit a type that was guessed. Nothing is committed, and the next attempt measures.
class WrongGuess : public std::runtime_error {
 public:
  WrongGuess() : std::runtime_error("a value needs another type than its column was given") {}
};

class Attempt {
 public:
  // The request, the context and the connectors must outlive it.
  Attempt(const ResolvedRequest& request, const Context& context, std::unique_ptr<Source> source,
          Connector& to, std::unique_ptr<Destination> destination,
          SharedSnapshot* snapshot = nullptr);

  Source& source() { return *source_; }
  Destination& destination() { return *destination_; }
  Planner& planner() { return planner_; }

  // Takes the table's lock.
  const TableState& lock();
  // Returns nothing if the source has nothing new.
  std::optional<Plan> plan(const TableState& target, ChangeFinder& finder);
  // Returns `report` with the plan added. It makes every check, and writes nothing.
  IngestReport preview(Plan plan, const TableState& target, RowCopier& copier, IngestReport report);

  // These three make one commit. Between the first two, other tables of the transaction may be
  // staged. The target and the finder must last until apply() has returned.
  void stage(Plan plan, const TableState& target, RowCopier& copier, ChangeFinder& finder,
             IngestReport report);
  AppliedLoad apply(const Instant& started);
  void commit(const StateUpdate& update);

  IngestPlan describe(const TableState& target) const;

 private:
  struct Staged {
    Plan plan;
    const TableState& target;
    ChangeFinder& finder;
    IngestReport report;
    std::unique_ptr<Load> load;
    std::int64_t rejected = 0;
  };

  std::unique_ptr<Load> prepare(Plan& plan, const TableState& target, RowCopier& copier);
  void add_to(IngestReport& report, const Plan& plan, const LoadLayout& layout,
              const TableState& target) const;
  void guarded(const Copy& copy, ChangeFinder& finder, const std::function<void()>& step);

  const Context& context_;
  SharedSnapshot* snapshot_;
  std::unique_ptr<Destination> destination_;
  std::unique_ptr<Source> source_;
  Planner planner_;
  std::optional<UserStatements> statements_;
  std::optional<Staged> staged_;
};

std::int64_t micros_of(const Instant& instant);  // Counted from 1970.
double seconds_since(const Instant& start);

}  // namespace floodmark
