// The run of one table: lock, plan, copy, apply and commit, with retries.
#pragma once

#include "data/time_text.h"
#include "plan/window/preflight.h"
#include "run/retries.h"
#include "run/row_copier.h"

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
  struct Attempt;
  // If the reply to a commit is lost, its load id in the state tells whether it landed.
  struct SentCommit {
    std::string load_id;
    IngestReport report;  // The run's report if the commit landed.
    bool is_last = true;
  };

  bool load_one_commit(Attempt& attempt);
  bool confirm_lost_commit(const TableState& target);
  void commit(Attempt& attempt, Plan& plan, IngestReport report);

  ResolvedRequest request_;
  std::shared_ptr<RowCopier> copier_;
  std::chrono::milliseconds first_wait_;
  std::optional<Instant> started_;
  IngestReport report_;  // Covers the commits that are known to have landed.
  std::optional<SentCommit> unconfirmed_;
};

// Runs ingest() with this copier, and with this source unless it is null.
IngestReport ingest_from(std::shared_ptr<Connector> source, const IngestRequest& request,
                         const Context& context, std::shared_ptr<RowCopier> copier);

}  // namespace floodmark
