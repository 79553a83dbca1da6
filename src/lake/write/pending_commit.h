#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// A change on its way into a table that other programs may be writing too. Their commits are passed
// over, and ours follows them, unless the two conflict:
//
// - they changed the table's definition, or floodmark's state;
// - they removed, or deleted from, a file that this change does too;
// - they added, or changed the deletes of, a file that `clashes`.
//
// Destroying it removes the files added, unless they may have been committed.
class PendingCommit {
 public:
  // `base` is what the format last loaded. The format must outlive this.
  PendingCommit(TableFormat& format, Snapshot base);
  PendingCommit(const PendingCommit&) = delete;
  PendingCommit& operator=(const PendingCommit&) = delete;
  ~PendingCommit();

  const Snapshot& base() const { return base_; }
  // Whether another program has changed the table's files since it was first loaded.
  bool has_passed_others() const { return has_passed_others_; }
  std::chrono::steady_clock::duration age() const {
    return std::chrono::steady_clock::now() - loaded_at_;
  }

  // Moves the change onto the table's latest version. Throws Conflict.
  void catch_up();
  // The same, after a commit of this run's own that changed no row.
  void follow_compaction();
  // Call this before the first file is written. Returns the start of the files' names.
  const std::string& begin_writing();
  // Sets change.next.files from the base and the change.
  void list_next_files();
  // Throws Conflict, or a transient error if the outcome is not known.
  void send();

  Change change;
  // Whether a file that another program added makes this change wrong. If null, none does.
  std::function<bool(const DataFile&)> clashes;
  // The change removes every row, so it can remove whatever files the table has by then.
  bool removes_all = false;

 private:
  enum class Outcome : std::uint8_t { kNotCommitted, kUnknown, kCommitted };

  void move_onto(Snapshot latest);
  bool has_landed_in(const Snapshot& latest) const;
  void check_files_exist() const;

  TableFormat& format_;
  Snapshot base_;
  std::chrono::steady_clock::time_point loaded_at_ = std::chrono::steady_clock::now();
  std::string prefix_;
  bool has_passed_others_ = false;
  Outcome outcome_ = Outcome::kNotCommitted;
};

}  // namespace floodmark::lake
