#include "lake/write/compaction.h"

#include <cmath>

#include "data/prefetch.h"
#include "lake/scan.h"
#include "lake/write/load_notes.h"
#include "lake/write/pending_commit.h"

namespace floodmark::lake {

std::vector<DataFile> files_due_for_compaction(const Snapshot& table) {
  constexpr std::int64_t kSmallBytes = std::int64_t{8} << 20;
  constexpr std::int64_t kTinyBytes = std::int64_t{64} << 10;
  constexpr std::size_t kMany = 16;
  std::map<std::pair<std::string_view, int>, std::vector<const DataFile*>> groups;
  for (const DataFile& file : table.files) {
    const int size_class = file.entry.size < kTinyBytes
                               ? 0
                               : 1 + static_cast<int>(std::log10(file.entry.size / kTinyBytes));
    if (table.can_compact && file.entry.size < kSmallBytes && is_floodmarks(file.entry.path))
      groups[{file.partition_key, size_class}].push_back(&file);
  }
  std::vector<DataFile> due;
  for (const auto& [key, group] : groups) {
    for (std::size_t i = 0; group.size() >= kMany && i < group.size(); ++i)
      due.push_back(*group[i]);
  }
  return due;
}

std::vector<DataFile> files_worth_compacting(const Snapshot& table) {
  constexpr std::int64_t kSmallBytes = std::int64_t{64} << 20;
  std::map<std::string_view, std::vector<DataFile>> groups;
  for (const DataFile& file : table.files) {
    if (table.can_compact && (file.entry.size < kSmallBytes || file.has_deletes()))
      groups[file.partition_key].push_back(file);
  }
  std::vector<DataFile> chosen;
  for (const auto& [key, group] : groups) {
    if (group.size() > 1 || group[0].has_deletes())
      chosen.insert(chosen.end(), group.begin(), group.end());
  }
  return chosen;
}

std::int64_t compact(TableFormat& format, const Snapshot& table,
                     const std::vector<DataFile>& files) {
  PendingCommit commit(format, table);
  Change& change = commit.change;
  change.is_compaction = change.read_the_table = true;
  change.removed = files;
  files::DataFilePlan plan = format.plan_files(change);
  plan.options = format.prepare({}, false);
  plan.name = data_file_names(commit.begin_writing(), plan.options);
  plan.fills_files = true;
  // A partition at a time, so that no rows wait in a temporary file for those of another.
  for (auto start = files.begin(); start != files.end();) {
    const auto end = std::find_if(start, files.end(), [&start](const DataFile& file) {
      return file.partition_key != start->partition_key;
    });
    files::DataFileWriter writer(*format.store(), plan, change.added);
    for (Prefetch rows(scan(format, {start, end}, table.columns)); const Batch batch = rows.next();)
      writer.write(batch);
    writer.finish(false);
    start = end;
  }
  commit.list_next_files();
  commit.send();
  return std::ssize(change.added);
}

}  // namespace floodmark::lake
