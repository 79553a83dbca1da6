#include "plan/source_state.h"

#include "base/failure.h"
#include "ledger/file_set.h"
#include "plan/fetch_state.h"
#include "plan/file_ledger.h"

namespace floodmark {
namespace {

class ResumedState : public SourceState {
 public:
  ResumedState(const ResolvedRequest& request, Source& source)
      : request_(request), source_(source), resumable_(*source.resumable()) {}

  bool decides_columns() const override { return !request_.starts_over(); }

  void restore(Destination& /*destination*/, const TableState& target) override {
    const auto state =
        std::ranges::find(target.states, source_id_of(request_, source_), &StoredState::source);
    if (state != target.states.end()) resumable_.resume(checkpoint_of(*state, target).source_state);
  }

  void add_to(Plan& plan, const Job& /*job*/, const TableState& /*target*/) override {
    plan.checkpoint.source_state = resumable_.state();
  }

  // The source may have learnt more from the read.
  void record(Plan& plan, const RowCounts& /*counts*/, const TableState& /*target*/) override {
    plan.checkpoint.source_state = resumable_.state();
  }

 private:
  const ResolvedRequest& request_;
  const Source& source_;
  Resumable& resumable_;
};

}  // namespace

std::unique_ptr<SourceState> SourceState::of(const ResolvedRequest& request, Source& source) {
  if (files::ListedFiles* files = source.listed_files();
      files != nullptr && files->set().keeps_ledger)
    return file_ledger(request, *files);
  if (request.filesystem_incremental)
    refuse(
        "--filesystem-incremental is for file sources that are plain files or patterns. For a "
        "table, give --incremental-key.");
  if (source.fetching() != nullptr) return fetch_state(request, source);
  if (source.resumable() != nullptr) return std::make_unique<ResumedState>(request, source);
  return std::make_unique<SourceState>();
}

}  // namespace floodmark
