// Brings the tables up to date as they were examined, and in a stream keeps them so, until
// something changes that needs them examined again.
#pragma once

#include "capture/changes/log_reader.h"
#include "capture/committer.h"
#include "capture/roster.h"
#include "capture/stream_meter.h"

namespace floodmark {

// What lasts from one round to the next.
struct RunParts {
  const TablesRequest& request;
  const Context& context;
  const TableEvents& events;
  RowCopier& copier;
  Outcomes& outcomes;
  StreamMeter& meter;
  Instant started;
  std::atomic<bool> is_following = false;  // A stop then waits for a commit.
  std::int64_t flushes = 0;
  bool has_made_slot = false;
  Names noted_tables;  // The run's tables, when it last looked for others.
};

class Round {
 public:
  // Examines the tables. The arguments must outlive the round.
  Round(RunParts& run, ChangeLog& log);

  bool is_refused() const { return roster_.is_refused(); }
  // Applies what has committed until now. A stream that has nothing to copy leaves that to
  // follow(). Throws ExamineAgain.
  void catch_up();
  // Returns when the tables are due to be examined again, or when the stream is stopped.
  void follow();
  // Call instead of these if the run is refused. The source is still relieved of a table that must
  // not stay published, and of the log that no table may hold.
  void release();
  // Whether the log is of use to any table.
  bool has_followers() { return !roster_.taking(Way::kFollow).empty(); }
  bool has_only_failures() { return roster_.taking(Way::kFailed).size() == roster_.all().size(); }

 private:
  std::optional<LogSnapshot> take_snapshot();
  std::unique_ptr<LogReader> open_reader(const Members& followers,
                                         const std::optional<LogPosition>& until,
                                         LogReader::Limits limits);
  LogReader::Limits limits();
  void read_until(const LogPosition& until, const Members& whole, const LogSnapshot* snapshot);
  void check(const Flush& flush, const Members& followers);
  void check_no_repair_is_due();
  void warn_of_tables();
  void finish_schemas();
  void announce(const Member& member);
  bool is_advance_due(const Flush& flush);
  Clock::time_point next_examination();
  void idle_until(Clock::time_point time);

  RunParts& run_;
  ChangeLog& log_;
  const StreamOptions& options_ = run_.request.streaming;
  WorkerPool pool_;
  Roster roster_;
  Committer committer_;
  Clock::time_point compare_at_ = Clock::time_point::max();
  Clock::time_point advanced_at_ = Clock::now();
};

}  // namespace floodmark
