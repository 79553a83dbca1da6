#include "lake/write/maintenance.h"

#include "data/time_text.h"
#include "lake/write/compaction.h"
#include "lake/write/load_notes.h"
#include "lake/write/pages.h"

namespace floodmark::lake {
namespace {

// Loads the table for each attempt, since another writer may get in the way.
template <typename Attempt>
auto with_latest(TableFormat& format, const Attempt& attempt) {
  constexpr int kMostAttempts = 5;
  for (int number = 1;; ++number) {
    try {
      return attempt(format.load(Access::kWrite));
    } catch (const Conflict&) {
      if (number == kMostAttempts) throw;
    }
  }
}

}  // namespace

MaintainedTable maintain(TableFormat& format, bool is_dry_run) {
  MaintainedTable report{.table = to_string(format.table_name())};
  with_latest(format, [&](const Snapshot& table) {
    if (table.version < 0)
      fail(ErrorKind::kDestination, "there is no table at {}.", format.title());
    const std::vector<DataFile> files = files_worth_compacting(table);
    report.files_compacted = std::ssize(files);
    if (!files.empty() && !is_dry_run) report.files_written = compact(format, table, files);
  });

  // The order matters. A file that is listed first was, if still needed, either committed before
  // the table is loaded, or has a note until then.
  const std::vector<files::FileEntry> listed = format.shared()->own_files();
  const LoadNotes notes(format, random_id());
  std::int64_t state_version = -1;
  bool awaits_load = false;
  const Expiry expiry = with_latest(format, [&](const Snapshot& table) {
    state_version = table.state_version;
    awaits_load = table.has_old_state;
    auto left = format.shared()->expire(is_dry_run);
    if (!left) throw Conflict(format);
    return *std::move(left);
  });
  report.versions_expired = expiry.versions;
  const std::int64_t orphaned_before =
      std::min(expiry.retained_since, Instant::now().seconds - kLongestWriteSeconds);
  for (const files::FileEntry& file : listed) {
    const bool is_orphan = file.written_at().value_or(INT64_MAX) < orphaned_before &&
                           !notes.may_be_running(file.path, state_version);
    if (is_needed(expiry.needed, file.path) || !(expiry.expired.contains(file.path) || is_orphan))
      continue;
    if (!is_dry_run) format.store()->remove(file.path);
    ++report.files_removed;
    report.bytes_removed += file.size;
  }
  constexpr std::int64_t kPageSeconds = 30 * kSecondsPerDay;
  if (!is_dry_run && !awaits_load)
    remove_retired_pages(format,
                         std::min(expiry.retained_since, Instant::now().seconds - kPageSeconds));
  return report;
}

}  // namespace floodmark::lake
