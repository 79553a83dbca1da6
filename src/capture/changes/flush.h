// Collects whole transactions from a log into a flush: what one commit applies.
#pragma once

#include <set>

#include "capture/changes/change_spool.h"
#include "state/capture_state.h"

namespace floodmark {

// What one table takes from the log.
struct Feed {
  WriteStrategy strategy = kCdc;
  std::vector<std::size_t> origins;  // Each loaded column's place among the log's.
  std::vector<std::size_t> key;      // Places among the loaded columns.
  LogPosition position;              // The table has the transactions below it already.
  std::int64_t latest_micros = 0;
  // If set, the log is replayed below the position, and must end with this change. Otherwise the
  // server has been restored, and has written another history.
  std::optional<LoggedCommit> witness;
};

struct TableChanges {
  ChangeSpool spool;
  std::set<std::size_t> unsent;  // The loaded columns that some change lacks.
  bool has_deletes = false;
  std::vector<std::int64_t> truncations;
  std::optional<LoggedCommit> last_change;
  std::int64_t latest_micros = 0;
  std::string bookmark;
  std::string loss;         // Why the changes are incomplete, or "".
  bool is_verified = true;  // The witness, if any, has been found.
};

struct Flush {
  std::vector<TableChanges> tables;  // One for each feed.
  LogPosition end;
  std::int64_t records = 0;
  std::int64_t last_commit_micros = 0;
  bool is_last = false;  // It ends where the reading was to end.
};

class FlushBuilder : public ChangeSink {
 public:
  // The log is read from `start`. Transactions at or past `until` are left out.
  FlushBuilder(std::vector<Feed> feeds, LogPosition start, std::optional<LogPosition> until);

  void begin(const LoggedCommit& commit) override;
  void change(std::size_t table, Operation operation, LogRow before, LogRow after) override;
  void lose(std::size_t table, const std::string& reason) override;
  void reach(const LogPosition& position) override;

  // A flush can be taken only between transactions.
  bool is_between_transactions() const { return !is_open_; }
  // Whether reading on would be of no use to this flush.
  bool is_complete() const { return flush_.is_last || has_loss_; }
  std::int64_t records() const { return flush_.records; }
  Flush take();

 private:
  // What is known of a feed across flushes.
  struct Progress {
    std::optional<LoggedCommit> replayed;  // Its latest change below its position.
    LogPosition transaction;               // The latest one that has changed it,
    std::int64_t first_row = 0;            // and that one's first row in the spool.
  };

  void start_flush();
  bool is_new_to(std::size_t table);
  void check_witnesses(const LogPosition& position);
  void truncate(std::size_t table);
  void add(std::size_t table, Operation operation, LogRow row, LogRow former);

  std::vector<Feed> feeds_;
  std::vector<Progress> progress_;
  std::vector<std::size_t> unverified_;
  LogPosition start_;
  std::optional<LogPosition> until_;
  Flush flush_;
  std::size_t bytes_in_memory_ = 0;
  LoggedCommit commit_;
  std::int64_t micros_ = 0;  // The commit's time, made to rise.
  SpooledChange change_;
  bool is_open_ = false;
  bool has_loss_ = false;
};

}  // namespace floodmark
