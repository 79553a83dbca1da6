// Before a load writes into a shared table, it leaves a note with the start of its files' names. So
// the next load knows what a killed one has left, without listing the table.
#pragma once

#include "lake/table_format.h"

namespace floodmark::lake {

// Returns the start of the names of the files that are written for a change, on top of this
// version.
std::string file_prefix(const Change& change, std::int64_t version);
std::function<std::string(std::size_t)> data_file_names(std::string prefix,
                                                        const files::WriteOptions& options);
// Returns the version that a file was written for, if floodmark wrote it.
std::optional<std::int64_t> data_file_version(const std::string& path);
// Whether a load or a compaction of floodmark's wrote the file.
bool is_floodmarks(const std::string& path);

void leave_note(const TableFormat& format, const std::string& prefix);
void remove_note(const TableFormat& format, const std::string& prefix);

// The notes of other loads, and the files that they wrote.
class LoadNotes {
 public:
  // `own_id` is that of this run's change, whose note is left out.
  LoadNotes(TableFormat& format, const std::string& own_id);

  // Whether a load may have begun after the last one that committed. It is running, or was killed.
  bool has_any_after(std::int64_t state_version) const;
  // Whether the file belongs to such a load.
  bool may_be_running(const std::string& path, std::int64_t state_version) const;
  // Call this once a load has committed `next`. None that began before can commit any more, so
  // their files and notes are removed.
  void clear_up(const Snapshot& next, std::int64_t former_state_version) const;

 private:
  TableFormat& format_;
  std::map<std::string, std::int64_t> versions_;  // Maps a note's path to its version.
};

}  // namespace floodmark::lake
