// Applies flushes and snapshots to the destination, each table's rows together with its position.
#pragma once

#include "capture/log_loads.h"
#include "capture/outcomes.h"
#include "capture/way.h"

namespace floodmark {

// A flush, and the table that each of its feeds is for.
struct MemberFlush {
  const Flush& flush;
  const Members& followers;
};

class Committer {
 public:
  // The arguments must outlive it. `copier` makes the first copies.
  Committer(WorkerPool& pool, ChangeLog& log, const LogFacts& facts, const Outcomes& outcomes,
            RowCopier& copier, const TableEvents& events, Instant started)
      : pool_(pool),
        log_(log),
        facts_(facts),
        outcomes_(outcomes),
        copier_(copier),
        events_(events),
        started_(started) {}

  // Applies the flush, if any, and loads the `whole` tables in the snapshot, if any. That is one
  // commit where the destination allows it. A table that fails is left out.
  void commit(const std::optional<MemberFlush>& changes, const Members& whole,
              const LogSnapshot* snapshot);
  // Loads these tables in the snapshot, several at a time, and each in a commit of its own.
  void copy_each(const Members& members, const LogSnapshot& snapshot);
  // Stores the flush's position for the tables that it has not changed.
  void advance(const MemberFlush& changes);

 private:
  struct Task {
    Member* member;
    const TableChanges* changes = nullptr;  // Null for a load of every row.
    LogState next;
  };
  using Tasks = std::vector<Task>;
  // A task whose rows are staged.
  struct Loading {
    const Task* task;
    std::shared_ptr<void> progress_line;
    std::unique_ptr<ChangeFinder> finder;
    std::unique_ptr<Attempt> attempt;
  };

  LogState state_after(const Member& member, const TableChanges& changes, const Flush& flush,
                       LogState state) const;
  bool commit_together(Tasks& tasks, const LogSnapshot* snapshot);
  bool load_group(std::span<const Task> group, const LogSnapshot* snapshot,
                  Transaction& transaction);
  void commit_alone(const Task& task, const LogSnapshot* snapshot, Connector& source,
                    Connector& destination);
  Loading stage(const Task& task, const LogSnapshot* snapshot, Connector& source,
                Connector& destination, Transaction* transaction);
  void send(const Loading& loading);
  std::unique_ptr<ChangeFinder> finder_for(const Task& task, const LogSnapshot* snapshot,
                                           Connector& destination, const RowCopier& copier);
  void land(const Task& task);
  void store_alone(Member& member, const std::string& checkpoint);

  WorkerPool& pool_;
  ChangeLog& log_;
  const LogFacts& facts_;
  const Outcomes& outcomes_;
  RowCopier& copier_;
  RowCopier local_;
  const TableEvents& events_;
  Instant started_;
  // What a table's changes have left to store, where they gave it no row to load.
  std::map<const Member*, LoggedCommit> unstored_;
};

}  // namespace floodmark
