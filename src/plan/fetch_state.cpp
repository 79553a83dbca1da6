#include "plan/fetch_state.h"

#include "base/failure.h"
#include "data/value_order.h"
#include "plan/window/overlap.h"

namespace floodmark {
namespace {

std::optional<Value> as_typed(const std::optional<std::string>& flag) {
  return flag ? std::optional(Value::parse(ValueKind::kText, *flag)) : std::nullopt;
}

// Such a mark would hide every row. An API's clock may be a little ahead of ours.
bool is_far_ahead(const Value& mark) {
  return is_temporal(mark.kind()) &&
         Instant::parse(mark.text()).seconds > Instant::now().seconds + 3600;
}

// The table is locked first, or rows that were fetched before another run's commit could overwrite
// that run's newer ones.
class FetchState : public SourceState {
 public:
  FetchState(const ResolvedRequest& request, Source& source)
      : request_(request), source_(source), fetching_(*source.fetching()) {
    check_is_whole(request, rule_of(request.strategy.value()), source);
  }

  bool has_nothing_new() const override { return !has_columns_; }

  bool refresh(Destination& /*destination*/, const TableState& target) override {
    check_would_not_double(target);
    if (request_.only_checks) return false;
    FetchWindow window = window_for(target);
    // Each step of a run finds the mark that the last one stored, unless someone has changed it.
    if (left_mark_ && window.mark == left_mark_) return false;
    if (backfills_ && std::exchange(has_fetched_, true)) return false;
    for (const StoredState& state : target.states)
      window.occasion += state.load_ids.empty() ? "" : state.load_ids.back();
    window.occasion += ".";
    has_columns_ = fetching_.fetch(window);
    if (!has_columns_ && target.has_rows &&
        (request_.starts_over() || rule_of(request_.strategy.value()).needs_whole_read()))
      refuse(
          "the source has no records, and so no columns to give {}. If it is really empty, drop "
          "that table.",
          to_string(target.name));
    return true;
  }

  void add_to(Plan& plan, const Job& /*job*/, const TableState& /*target*/) override {
    plan.checkpoint.source_state = fetching_.memo();
  }
  void record(Plan& plan, const RowCounts& /*counts*/, const TableState& /*target*/) override {
    left_mark_ = plan.checkpoint.mark;
  }

 private:
  void check_would_not_double(const TableState& target) const {
    if (request_.strategy_is_default && request_.strategy == kAppend &&
        request_.incremental_key.empty() && target.has_rows && !request_.full_refresh)
      refuse(
          "table {} has rows, which the default strategy, append, may add again. Name a strategy "
          "with --incremental-strategy.",
          to_string(target.name));
  }

  FetchWindow window_for(const TableState& target) const {
    const auto state =
        std::ranges::find(target.states, source_id_of(request_, source_), &StoredState::source);
    const Checkpoint stored = state == target.states.end() ? Checkpoint{}
                              : request_.starts_over()     ? checkpoint_or_empty(*state, target)
                                                           : checkpoint_of(*state, target);
    FetchWindow window{.cursor = request_.incremental_key,
                       .memo = stored.source_state,
                       .starts_over = request_.starts_over()};
    if (request_.incremental_key.empty()) return window;
    if (backfills_ || request_.starts_over() ||
        (!stored.mark && !stored.former_mark && request_.interval_start)) {
      window.start = as_typed(request_.interval_start);
      window.end = as_typed(request_.interval_end);
      window.is_typed = true;
    } else if (stored.mark && stored.origin != MarkOrigin::kRun) {
      // The kind of a mark that was set by hand is not known yet, so no lookback can be taken off.
      if (!request_.lookback_step) window.start = stored.mark;
      window.is_typed = true;
    } else if (stored.mark && !is_far_ahead(*stored.mark)) {
      if (request_.lookback_step)
        check_step(*request_.lookback_step, stored.mark->kind(), "--lookback");
      window.start = overlap_floor(stored, request_.lookback_step).value;
      window.mark = stored.mark;
    } else {
      window.start = stored.start.value;
    }
    return window;
  }

  const ResolvedRequest& request_;
  const Source& source_;
  Fetching& fetching_;
  bool backfills_ = request_.interval_end.has_value();
  bool has_fetched_ = false;
  bool has_columns_ = false;
  std::optional<Value> left_mark_;
};

}  // namespace

std::unique_ptr<SourceState> fetch_state(const ResolvedRequest& request, Source& source) {
  return std::make_unique<FetchState>(request, source);
}

}  // namespace floodmark
