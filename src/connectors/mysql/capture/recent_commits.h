// Finds out which of the log's last transactions a snapshot shows. MySQL does not say, but it makes
// them visible in the order of the log, so a look at the rows that they changed tells.
#pragma once

#include <deque>

#include "connectors/mysql/capture/cell_decoder.h"

namespace floodmark::mysql {

class RecentCommits : public ChangeSink {
 public:
  struct Change {
    std::size_t table;
    bool is_after;  // The row as the change left it, not as it found it.
    std::vector<LogCell::State> states;
    Names values;
  };
  struct Commit {
    LogPosition position;
    binlog::Bookmark before;
    std::vector<Change> changes;
    std::size_t bytes = 0;
    bool is_blind = false;   // It has changed a table whose rows cannot be looked up.
    bool is_opaque = false;  // Its changes are not known, or too many.
  };

  // The arguments must outlive it.
  RecentCommits(const std::vector<LoggedTable>& tables, const binlog::Transactions& log,
                CellDecoders& decoders);

  void begin(const LoggedCommit& commit) override;
  void change(std::size_t table, Operation operation, LogRow before, LogRow after) override;
  void lose(std::size_t table, const std::string& reason) override;
  void reach(const LogPosition& position) override { reached_ = position; }

  const LogPosition& reached() const { return reached_; }
  std::deque<Commit>& commits() { return commits_; }
  // Returns each number of commits, from the first, after which the rows would be as the snapshot
  // has them. Returns nothing if a commit is opaque.
  std::optional<std::vector<std::size_t>> fitting_counts(SqlReader& snapshot);

 private:
  // A row's text comes or goes with a commit.
  struct Step {
    std::size_t commit;
    std::string row;
    bool is_present;
  };

  void add(std::size_t table, bool is_after, LogRow row);
  void look_up(std::size_t table, SqlReader& snapshot, std::vector<Step>& steps,
               std::set<std::string>& seen);

  const std::vector<LoggedTable>& tables_;
  const binlog::Transactions& log_;
  CellDecoders& decoders_;
  std::deque<Commit> commits_;
  LogPosition reached_;
};

}  // namespace floodmark::mysql
