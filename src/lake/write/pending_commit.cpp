#include "lake/write/pending_commit.h"

#include <random>
#include "lake/write/load_notes.h"

namespace floodmark::lake {
namespace {

using FilesByPath = std::map<std::string_view, const DataFile*>;

FilesByPath by_path(const std::vector<DataFile>& files) {
  FilesByPath found;
  for (const DataFile& file : files) found[file.entry.path] = &file;
  return found;
}

bool is_unchanged_in(const FilesByPath& files, const DataFile& file) {
  const auto found = files.find(file.entry.path);
  return found != files.end() && found->second->deletes == file.deletes &&
         found->second->shared_deletes == file.shared_deletes;
}

}  // namespace

PendingCommit::PendingCommit(TableFormat& format, Snapshot base)
    : change{.next = base}, format_(format), base_(std::move(base)) {}

PendingCommit::~PendingCommit() {
  try {
    if (outcome_ == Outcome::kUnknown || format_.traits().is_one_file) return;
    if (outcome_ == Outcome::kNotCommitted) {
      for (const DataFile& file : change.added) format_.store()->remove(file.entry.path);
    }
    if (format_.shared() != nullptr && !prefix_.empty() && !change.is_compaction)
      remove_note(format_, prefix_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run removes them.
  }
}

const std::string& PendingCommit::begin_writing() {
  if (!prefix_.empty()) return prefix_;
  const std::string prefix = file_prefix(change, base_.version);
  if (format_.shared() != nullptr && !change.is_compaction) leave_note(format_, prefix);
  return prefix_ = prefix;
}

void PendingCommit::list_next_files() {
  const FilesByPath removed = by_path(change.removed);
  std::map<std::string_view, std::int64_t> deleted;
  for (const auto& [file, positions] : change.deletes) deleted[file.entry.path] = positions.size();
  std::vector<DataFile>& files = change.next.files = {};
  for (const DataFile& file : base_.files) {
    if (removed.contains(file.entry.path)) continue;
    files.push_back(file);
    if (deleted.contains(file.entry.path)) files.back().deleted_rows = deleted.at(file.entry.path);
  }
  files.insert(files.end(), change.added.begin(), change.added.end());
}

void PendingCommit::move_onto(Snapshot latest) {
  const bool has_other_state =
      latest.state_version != base_.state_version || latest.states != base_.states;
  // A table that was emptied forgets its mark, so rows before the mark must be loaded again.
  const bool was_emptied = latest.files.empty() && !base_.files.empty() && !removes_all;
  if (format_.shared() == nullptr || latest.definition != base_.definition || was_emptied ||
      (has_other_state && !change.is_compaction))
    throw Conflict(format_);
  const FilesByPath now = by_path(latest.files);
  const FilesByPath before = by_path(base_.files);
  const auto stays = [&now](const DataFile& file) { return is_unchanged_in(now, file); };
  const bool can_remove = std::ranges::all_of(change.removed, stays) &&
                          std::ranges::all_of(change.deletes, stays, &RowDeletes::file);
  if (!can_remove && !removes_all) throw Conflict(format_);
  for (const DataFile& file : latest.files) {
    // A file with other deletes may have rows back, after a restore.
    if (clashes && !is_unchanged_in(before, file) && clashes(file)) throw Conflict(format_);
  }
  // Rows that were only appended stay, as if they had come just after this change.
  if (removes_all && (!can_remove || change.starts_over)) change.removed = latest.files;
  has_passed_others_ =
      has_passed_others_ || now.size() != before.size() || !std::ranges::all_of(base_.files, stays);
  base_ = std::move(latest);
  loaded_at_ = std::chrono::steady_clock::now();
  change.next.version = base_.version;
  list_next_files();
}

void PendingCommit::catch_up() { move_onto(format_.load(Access::kWrite)); }

void PendingCommit::follow_compaction() {
  const bool had_passed = has_passed_others_;
  const std::int64_t version = base_.version;
  catch_up();
  if (base_.version == version + 1) has_passed_others_ = had_passed;
}

// A proxy or an SDK may repeat a request, and report the refusal of the second.
bool PendingCommit::has_landed_in(const Snapshot& latest) const {
  if (change.is_compaction)
    return !change.added.empty() && by_path(latest.files).contains(change.added[0].entry.path);
  const auto has_id = [](const Snapshot& table, const std::string& id) {
    return std::ranges::any_of(
        table.states, [&id](const StoredState& state) { return contains(state.load_ids, id); });
  };
  return std::ranges::any_of(change.next.states, [&](const StoredState& state) {
    return !state.load_ids.empty() && !has_id(base_, state.load_ids.back()) &&
           has_id(latest, state.load_ids.back());
  });
}

// A vacuum with a short retention period takes files that are not committed yet.
void PendingCommit::check_files_exist() const {
  for (const DataFile& file : change.added) {
    if (!format_.store()->stat(file.entry.path))
      throw Error(ErrorKind::kBusy,
                  fmt::format("another program removed a new file of {} before it was committed.",
                              format_.title()),
                  Persistence::kTransient);
  }
}

void PendingCommit::send() {
  constexpr int kMostAttempts = 100;
  constexpr int kLongestPauseMilliseconds = 200;
  std::mt19937 random(std::random_device{}());
  for (int attempt = 1; attempt <= kMostAttempts; ++attempt) {
    if (format_.shared() != nullptr) check_files_exist();
    change.next.version = std::max(base_.version + 1, format_.first_version());
    // From here on the commit may land, even if its reply does not.
    outcome_ = Outcome::kUnknown;
    if (format_.commit(change)) {
      outcome_ = Outcome::kCommitted;
      if (!change.is_compaction) change.next.state_version = change.next.version;
      return;
    }
    format_.context().cancel.sleep(
        std::chrono::milliseconds(random() % std::min(attempt * 5, kLongestPauseMilliseconds)));
    Snapshot latest = format_.load(Access::kWrite);
    if (has_landed_in(latest)) {
      change.next = std::move(latest);
      outcome_ = Outcome::kCommitted;
      return;
    }
    outcome_ = Outcome::kNotCommitted;
    move_onto(std::move(latest));
  }
  throw Conflict(format_);
}

}  // namespace floodmark::lake
