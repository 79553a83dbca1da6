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

 private:
  bool load_one_commit(Attempt& attempt, Connector& destination);
  bool confirm_lost_commit(const TableState& target);

  ResolvedRequest request_;
  std::shared_ptr<RowCopier> copier_;
  std::chrono::milliseconds first_wait_;
  std::optional<Instant> started_;
  IngestReport report_;                     // Covers the commits that are known to have landed.
  std::optional<AppliedLoad> unconfirmed_;  // Its commit was sent, and not answered.
  std::string versions_problem_;            // Why row versions have failed in this run.
};

}  // namespace floodmark
