// Examines a run's tables: their states, the slot that serves them, and the way that each must
// take.
#pragma once

#include "capture/outcomes.h"
#include "capture/way.h"

namespace floodmark {

class Roster {
 public:
  // Claims the slot, unless this is a dry run. It changes nothing.
  Roster(const TablesRequest& request, WorkerPool& pool, ChangeLog& log, Outcomes& outcomes,
         RowCopier& copier);

  // Whether nothing may be loaded, since the request or every table is refused.
  bool is_refused() const { return is_refused_; }
  const LogFacts& facts() const { return facts_; }
  Members taking(Way way);
  Members all();

  // Finds the members that foreign keys link in the destination. Call it again if they are added.
  void link();
  // Makes the log carry the tables that need it, and no others.
  void publish();
  // Call once a snapshot has made the slot anew.
  void note_new_slot(const LogPosition& position);
  // Returns the position that may be confirmed, if the log has been read to `reached`.
  LogPosition lowest_position(const LogPosition& reached) const;
  // Whether other tables match the request now, or someone has changed a follower's state.
  bool is_out_of_date();

 private:
  // A table of the same slot that this run does not load.
  struct Absent {
    TableName source;
    LogState state;
  };

  static std::string address_of(const std::string& location, const TableName& table);
  Members named();  // Leaves out the members whose request could not be resolved.
  // Ignores a failure, unless it is one that the run should retry or end on.
  static void unless_unreadable(const std::function<void()>& read);
  void name_members();
  std::vector<std::optional<TableState>> read_states(const std::vector<TableName>& tables,
                                                     const Members& members);
  void read_states(const Members& members);
  std::string choose_slot();
  void adopt_state(Member& member);
  void check_destinations();
  void examine(const Members& members);
  void choose_ways(RowCopier& copier);
  void note_compared_links();
  std::vector<TableState> other_tables();
  void find_absent();
  void check_slot_is_ours();
  bool is_held(const LogState& state, const LogPosition& reached) const;

  const TablesRequest& request_;
  WorkerPool& pool_;
  ChangeLog& log_;
  Outcomes& outcomes_;
  std::deque<Member> members_;
  std::vector<Absent> absent_;
  std::set<std::string> locations_;  // The destination's. In a lake, each table has its own.
  LogFacts facts_;
  bool is_refused_ = false;
};

}  // namespace floodmark
