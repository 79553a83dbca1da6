// A table in a run that reads a log.
#pragma once

#include "run/attempt.h"
#include "run/worker_pool.h"

namespace floodmark {

using Clock = std::chrono::steady_clock;

// Something has changed since the tables were examined, so that is done again. Nothing is lost by
// it.
class ExamineAgain : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What the run has learnt of a table. It outlasts each examination.
struct Outcome {
  std::string name;
  std::string dest_table;
  IngestReport report;  // Covers the commits that are known to have landed.
  std::optional<AppliedLoad> unconfirmed;
  std::optional<Error> error;
  int failures = 0;  // Counted since its last commit.
  Clock::time_point retry_at = Clock::time_point::max();
  std::string damage;            // Why the log has turned out not to serve it, or "".
  std::string versions_problem;  // As for a VersionFinder.
  std::string announced;         // The reason that was last given for comparing it.
  int missed_snapshots = 0;
  std::shared_ptr<Findings> findings = std::make_shared<Findings>();
  bool has_other_columns = false;  // Its last plan found others than those that were examined.
  bool is_refreshed = false;       // --full-refresh has been carried out.
  bool is_copy =
      false;  // It is the destination of another of the run's tables, and so is not loaded.

  void note_commit(const AppliedLoad& landed) {
    report = landed.report;
    failures = missed_snapshots = 0;
    damage.clear();
    versions_problem.clear();
    is_refreshed = true;
    has_other_columns = false;
  }
};

enum class Way : std::uint8_t {
  kFollow,   // It takes the log's changes.
  kCopy,     // It has no position yet, and gets one with its rows, in a commit of its own.
  kRepair,   // It is compared under a snapshot, in one commit with the others' changes up to there.
  kCompare,  // The log cannot carry it, so it is compared each time.
  kFailed,
};

struct Member {
  std::size_t index;  // Its place in the WorkerPool.
  Outcome& outcome;
  ResolvedRequest request;
  std::string source_id;
  LoggedTable logged;
  TableState target;   // As it was examined. Its columns may be left out.
  std::string stored;  // The checkpoint's text, as the destination has it.
  Checkpoint checkpoint;
  std::optional<LogState> before_refresh;  // It counts again if --full-refresh fails.

  Way way = Way::kFollow;
  std::string reason;    // Why it is copied, repaired or compared. A follower with one is repaired
                         // afterwards.
  LogState next;         // What it stores with its next rows.
  Names new_columns;     // The source's, which the table may lack without being wrong.
  Names filled_columns;  // See Drift.
  bool needs_load = false;     // Its columns have changed, so it is loaded even if no row has.
  bool needs_witness = false;  // See Feed::witness.

  // Tables that the destination's foreign keys link have one group, and parents have lower ranks.
  std::size_t group = 0;  // It is 0 for a table that is linked to none.
  std::size_t rank = 0;
  bool is_linked_to_compared = false;

  WriteStrategy strategy() const { return request.strategy.value(); }

  // The state for which the slot must keep its log, if any.
  const std::optional<LogState>& held_state() const {
    return checkpoint.log ? checkpoint.log : before_refresh;
  }
};

using Members = std::vector<Member*>;

}  // namespace floodmark
