#include "capture/capture_run.h"

#include "base/failure.h"
#include "base/unreachable.h"
#include "capture/round.h"
#include "connectors/registry.h"
#include "run/retries.h"

namespace floodmark {
namespace {

// A run that is not a stream gives up after examining its tables so many times in vain.
constexpr int kMostExaminations = 20;
constexpr std::chrono::milliseconds kLongestReconnectWait{5000};

// The run cancels its own token, and leaves the caller's alone.
Context with_own_token(Context context) {
  context.cancel = {};
  return context;
}

class CaptureRun {
 public:
  CaptureRun(const TablesRequest& request, const Context& context, const TableEvents& events,
             RowCopier& copier)
      : options_(request.streaming),
        is_stream_(options_.stream && !request.dry_run),
        context_(with_own_token(context)),
        source_(make_connector(request.source_uri, context_, "--source-uri")),
        outcomes_(context_, is_stream_),
        meter_(options_, outcomes_),
        parts_{request, context_, events, copier, outcomes_, meter_, Instant::now()},
        on_cancel_(context.cancel.on_cancel([this] { context_.cancel.cancel(); })),
        on_stop_(options_.stop.on_cancel([this] {
          if (is_stream_ && !parts_.is_following) context_.cancel.cancel();
        })) {
    context.cancel.throw_if_cancelled();
    if (options_.flush_interval.count() < 1 || options_.flush_records.value_or(1) < 1)
      refuse("--flush-interval and --flush-records must be above zero.");
    if (source_->open_log()->options().needs_stream && !options_.stream)
      refuse("the URI has mode=stream. Give --stream as well, or drop it.");
  }

  TablesReport<IngestReport> run() {
    Retries retries(Retries::kFirstWait);
    for (int examinations = 0; !is_stopped();) {
      const std::int64_t flushes = parts_.flushes;
      try {
        if (!run_round()) break;
      } catch (const ExamineAgain& cause) {
        examinations = parts_.flushes > flushes && is_stream_ ? 0 : examinations + 1;
        if (examinations < kMostExaminations) continue;
        const Error error(
            ErrorKind::kBusy,
            fmt::format("the tables keep changing: {}. Try again later.", cause.what()));
        if (!is_stream_) throw error;
        wait_to_reconnect(error);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kCancelled && is_stopped()) break;
        log_.reset();
        if (parts_.flushes > flushes) {
          retries.reset();
          reconnect_wait_ = Retries::kFirstWait;
        }
        if (outlives(error)) {
          wait_to_reconnect(error);
        } else if (!retries.wait_after(error, context_)) {
          throw;
        }
      }
    }
    return report();
  }

 private:
  bool is_stopped() const { return is_stream_ && options_.stop.cancelled(); }

  // Returns whether another round is to follow.
  bool run_round() {
    parts_.is_following = false;
    if (is_stopped()) return false;
    if (!log_) log_ = source_->open_log();
    Round round(parts_, *log_);
    is_refused_ = round.is_refused() && !has_begun_;
    if (is_refused_ && !parts_.request.dry_run) round.release();
    if (is_refused_ || parts_.request.dry_run) return false;
    round.catch_up();
    if (!has_begun_ && !round.has_followers() && parts_.has_made_slot &&
        (!is_stream_ || round.has_only_failures()))
      log_->drop();  // It would keep the source's log for nobody.
    if (!is_stream_ || (!has_begun_ && round.has_only_failures())) return false;
    has_begun_ = true;
    round.follow();
    return true;
  }

  // A stream that has begun waits for servers that restart, fail over or are busy.
  bool outlives(const Error& error) const {
    return has_begun_ && (error.transient() || error.kind() == ErrorKind::kBusy ||
                          dynamic_cast<const NotPrimary*>(&error) != nullptr ||
                          dynamic_cast<const NoTableMatches*>(&error) != nullptr);
  }

  void wait_to_reconnect(const Error& error) {
    parts_.is_following = false;
    meter_.note_disconnected();
    context_.warn(fmt::format("{} Trying again in {} ms.", error.what(), reconnect_wait_.count()));
    try {
      if (!is_stopped())
        context_.cancel.sleep(
            std::exchange(reconnect_wait_, std::min(reconnect_wait_ * 2, kLongestReconnectWait)));
    } catch (const Error&) {
      if (!is_stopped()) throw;
    }
  }

  TablesReport<IngestReport> report() const {
    TablesReport<IngestReport> whole{.refused = is_refused_,
                                     .seconds = seconds_since(parts_.started)};
    for (const Outcome& outcome : outcomes_.all()) {
      if (outcome.is_copy) continue;
      TableResult<IngestReport>& table =
          whole.tables.emplace_back(outcome.name, outcome.dest_table, std::nullopt, outcome.error);
      if (table.error || (is_refused_ && !parts_.request.dry_run)) continue;
      table.report = outcome.report;
      table.report->seconds = whole.seconds;
    }
    for (const auto& table : whole.tables) {
      if (parts_.events.on_end && !is_refused_ && !parts_.request.dry_run)
        parts_.events.on_end(table);
    }
    return whole;
  }

  const StreamOptions& options_;
  bool is_stream_;
  Context context_;
  std::shared_ptr<Connector> source_;
  std::unique_ptr<ChangeLog> log_;
  Outcomes outcomes_;
  StreamMeter meter_;
  RunParts parts_;
  bool is_refused_ = false;
  bool has_begun_ = false;  // The stream has caught up once.
  std::chrono::milliseconds reconnect_wait_ = Retries::kFirstWait;
  std::shared_ptr<void> on_cancel_;
  std::shared_ptr<void> on_stop_;
};

}  // namespace

TablesReport<IngestReport> capture_tables(const TablesRequest& request, const Context& context,
                                          const TableEvents& events, RowCopier& copier) {
  return CaptureRun(request, context, events, copier).run();
}

}  // namespace floodmark
