// The two loads of a table that follows a log: of all its rows under a snapshot, and of a flush.
#pragma once

#include "capture/changes/change_rows.h"
#include "capture/changes/changes_as_rows.h"
#include "capture/member.h"

namespace floodmark {

// The log cannot bring the table up to date, and a comparison can.
class NeedsRepair : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Loads every row. Unless the member is only compared, it then has the snapshot's position.
class SnapshotLoad : public ChangeFinder {
 public:
  SnapshotLoad(const Member& member, LoggedCommit at, std::string bookmark)
      : member_(member), at_(std::move(at)), bookmark_(std::move(bookmark)) {}

  void adjust(Plan& plan, const Job& job, Source& source, Destination& destination,
              const TableState& target) override;
  void settle(Plan& plan, const RowCounts& counts, const Load& load) override;

 private:
  const Member& member_;
  LoggedCommit at_;
  std::string bookmark_;
  LogState next_;
};

class FlushLoad : public ChangeFinder {
 public:
  // `next` is the table's state after these changes. The arguments must outlive the load.
  FlushLoad(const Member& member, const TableChanges& changes, LogState next, ChangeLog& log)
      : member_(member), changes_(changes), next_(std::move(next)), log_(log) {}

  void adjust(Plan& plan, const Job& job, Source& source, Destination& destination,
              const TableState& target) override;
  void copy(const Copy& copy, RowCopier& copier) override;
  void explaining(const Copy& copy, const std::function<void()>& step) override;
  void settle(Plan& plan, const RowCounts& counts, const Load& load) override;

 private:
  void add_helpers(Plan& plan, const Job& job);

  const Member& member_;
  const TableChanges& changes_;
  LogState next_;
  ChangeLog& log_;
  ChangeColumns columns_;
};

Feed feed_of(const Member& member);
FollowedTable followed_table(const Member& member);
FlushRows rows_of(const Member& member, const TableChanges& changes, ChangeLog& log);
// Fills in what the state says of the job's columns.
void describe_columns(LogState& state, const Job& job);

}  // namespace floodmark
