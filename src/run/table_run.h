// The run of one table: lock, plan, copy, apply and commit, with retries.
#pragma once

#include "run/attempt.h"
#include "run/retries.h"

namespace floodmark {

class TableRun {
 public:
  explicit TableRun(ResolvedRequest request,
                    std::shared_ptr<RowCopier> copier = std::make_shared<RowCopier>(),
                    std::chrono::milliseconds first_retry_wait = Retries::kFirstWait)
      : request_(std::move(request)), copier_(std::move(copier)), first_wait_(first_retry_wait) {}

  // Plans the first commit, with nothing locked or written.
  Preflight preflight(Connector& source, Connector& destination) const;
  // Given a snapshot, it reads in that or throws OutsideSnapshot. It may then be called again, and
  // resumes after its last commit.
  IngestReport load(Connector& source, Connector& destination, SharedSnapshot* snapshot = nullptr);

  const ResolvedRequest& request() const { return request_; }

  // Loads tables that foreign keys link, parents first, in one transaction. Each has its snapshot,
  // or all have null. `turn_to` is called with a table's position before each piece of work on it.
  // Returns false if the destination has no such transactions.
  static bool load_linked(const std::vector<TableRun*>& runs, Connector& source,
                          Connector& destination, const std::vector<SharedSnapshot*>& snapshots,
                          const std::function<void(std::size_t)>& turn_to);
  // Covers the commits that have landed.
  const IngestReport& report() const { return report_; }
  bool is_done() const { return is_done_; }

 private:
  class Linked;

  void begin();
  std::unique_ptr<Attempt> attempt_at(Connector& source, Connector& destination,
                                      Transaction* transaction, SharedSnapshot* snapshot) const;
  // Returns whether there is anything to apply.
  bool stage(Attempt& attempt, ChangeFinder& finder);
  void send(Attempt& attempt);
  void land();

  bool confirm_lost_commit(const TableState& target);

  ResolvedRequest request_;
  std::shared_ptr<RowCopier> copier_;
  std::chrono::milliseconds first_wait_;
  std::optional<Instant> started_;
  IngestReport report_;                     // Covers the commits that are known to have landed.
  std::optional<AppliedLoad> unconfirmed_;  // Its commit was sent, and not answered.
  std::string versions_problem_;            // Why row versions have failed in this run.
  bool is_done_ = false;
  bool is_last_staged_ = true;  // If not, there is more to do after it, as with --step.
};

}  // namespace floodmark
