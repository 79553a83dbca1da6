#include "lake/write/lake_destination.h"

#include "base/digest.h"
#include "base/failure_point.h"
#include "contract/json/stored_state.h"
#include "lake/scan.h"
#include "lake/write/erasure.h"
#include "lake/write/lake_load.h"
#include "lake/write/load_notes.h"
#include "lake/write/pages.h"

namespace floodmark::lake {
namespace {

using files::Depth;
using files::FileEntry;

// A data file never changes, and its deleted rows only grow. So the same files, with the same
// columns and as many deletes, hold the same rows.
std::string seal_of(const Snapshot& table) {
  std::set<std::string> parts;
  for (const DataFile& file : table.files)
    parts.insert(fmt::format(
        "{} {}{}", files::file_name(file.entry.path), file.entry.size,
        file.has_deletes() ? fmt::format(" {} {}", file.deleted_rows, file.shared_deletes) : ""));
  for (const auto& [name, type] : table.columns) parts.insert(name + " " + to_string(type));
  return digest_of(fmt::format("{}", fmt::join(parts, "\n")), kDigestDigits);
}

class LakeDestination : public Destination, EditCheck {
 public:
  LakeDestination(std::shared_ptr<TableFormat> format, std::string name)
      : format_(std::move(format)), traits_(format_->traits()), name_(std::move(name)) {}

  NameRules name_rules() const override { return traits_.names; }
  bool only_replaces() const override { return traits_.is_one_file; }

  const TableState& load_state(Access access) override {
    commit_.reset();
    if (access == Access::kWrite && !traits_.is_one_file) lock_ = format_->lock();
    state_read_at_ = Instant::now().seconds;
    Snapshot found = format_->load(Access::kWrite);
    // An earlier run, or an earlier attempt of this one, may have ended just after its commit.
    if (access == Access::kWrite && found.version >= 0) {
      if (format_->shared() == nullptr) remove(orphans_in_folder(found));
      if (finish_erasure(*format_, found)) found = format_->load(Access::kWrite);
    }
    table_state_ = {.location = format_->location(),
                    .name = format_->table_name(),
                    .has_rows = has_rows(*format_, found),
                    .states = found.states,
                    .capabilities = found.capabilities};
    if (found.version >= 0) table_state_.columns = found.columns;
    table_state_.capabilities.partitions = true;
    table_state_.capabilities.replace_starts_over = traits_.replace_starts_over;
    std::string& name = commit_.emplace(*format_, std::move(found)).change.next.name;
    if (name.empty()) name = name_.empty() ? table_state_.name.name : name_;
    // Someone who takes the path for a database would load a second table over the first.
    for (const WriteStrategy strategy : {kReplace, kScd2, kCdc}) {
      if (name_.empty() || name_ == name) break;
      table_state_.capabilities.cannot.try_emplace(
          strategy, fmt::format("the path holds the table {0}, not {1} (give --dest-table {0} to "
                                "load over it, or another path)",
                                name, name_));
    }
    return table_state_;
  }

  std::optional<Type> stored_type(const Type& type) override { return format_->new_type(type); }

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    return prepare_lake_load(*format_, commit_.value(), spec);
  }

  void commit(const StateUpdate& update) override {
    const auto lock = std::move(lock_);
    if (traits_.is_one_file) return;
    PendingCommit& pending = commit_.value();
    Change& change = pending.change;
    if (pending.base().version < 0) format_->plan_files(change);  // This places a catalog's table.
    // Without a lock, a recent page may be one that another run is about to commit.
    if (update.pages)
      write_pages(*format_, *update.pages, lock ? INT64_MAX : state_read_at_ - kSecondsPerDay);
    change.next.states = stored_state::dated(update.states, pending.base().states);
    const std::int64_t state_version = pending.base().state_version;
    const auto notes =
        format_->shared() != nullptr ? std::optional(LoadNotes(*format_, change.id)) : std::nullopt;
    change.next.version = pending.base().version + 1;
    const std::vector<FileEntry> orphans =
        notes ? std::vector<FileEntry>{} : orphans_in_folder(change.next);
    if (changes_nothing() && orphans.empty() && !(notes && notes->has_any_after(state_version)))
      return;
    pending.begin_writing();
    if (change.erases_history) begin_erasure(*format_, pending.base(), change);
    reach(FailurePoint::kBeforeCommit, format_->context());
    pending.send();
    reach(FailurePoint::kAfterCommit, format_->context());
    try {
      notes ? notes->clear_up(change.next, state_version) : remove(orphans);
      if (change.erases_history)
        finish_erasure(*format_,
                       format_->shared() != nullptr ? format_->load(Access::kWrite) : change.next);
    } catch (const Error& error) {
      const std::string message = fmt::format(
          "the rows are committed, but {} still has old files: {}", format_->title(), error.what());
      // Every reader of such a table goes by its log, and so never sees the old files.
      if (notes && !change.erases_history) return format_->context().warn(message);
      throw Error(error.kind(), message + " The next run removes them.",
                  error.transient() ? Persistence::kTransient : Persistence::kPermanent);
    }
    commit_.reset();
  }

  EditCheck* edit_check() override { return this; }
  bool is_intact(const std::string& seal, std::int64_t /*rows*/,
                 const std::string& /*valid_to*/) override {
    return seal == seal_of(commit_.value().base());
  }
  std::string seal() override {
    return commit_.value().has_passed_others() ? "" : seal_of(commit_->change.next);
  }

  std::optional<std::string> read_page(const std::string& name) override {
    return lake::read_page(*format_, name);
  }

 private:
  bool changes_nothing() const {
    const auto remembered = [](const Snapshot& table) {
      std::map<std::string, std::string> checkpoints;
      for (const StoredState& state : table.states) checkpoints[state.source] = state.checkpoint;
      return checkpoints;
    };
    const Change& change = commit_.value().change;
    const Snapshot& found = commit_->base();
    return change.added.empty() && change.removed.empty() && change.deletes.empty() &&
           !change.starts_over && !found.has_old_state && change.next.columns == found.columns &&
           remembered(change.next) == remembered(found);
  }

  // Lists the files of a plain folder that can be removed. Once this version is committed, no run
  // can commit a file that was written for it or for an earlier one.
  std::vector<FileEntry> orphans_in_folder(const Snapshot& table) const {
    std::set<std::string> live;
    for (const DataFile& file : table.files) live.insert(file.entry.path);
    std::vector<FileEntry> orphans;
    for (const FileEntry& file : format_->store()->list(format_->path(), Depth::kTree)) {
      const auto version = data_file_version(file.path);
      const Names folders = split(file.path.substr(format_->path().size() + 1), '/');
      const bool is_this_tables =
          std::all_of(folders.begin(), folders.end() - 1,
                      [](const std::string& name) { return contains(name, "="); });
      if (version && is_this_tables && !live.contains(file.path) && *version <= table.version)
        orphans.push_back(file);
    }
    return orphans;
  }

  void remove(const std::vector<FileEntry>& files) const {
    for (const FileEntry& file : files) format_->store()->remove(file.path);
  }

  std::shared_ptr<TableFormat> format_;
  const TableFormat::Traits& traits_;
  std::string name_;
  std::shared_ptr<void> lock_;
  std::optional<PendingCommit> commit_;
  TableState table_state_;
  std::int64_t state_read_at_ = 0;  // This counts seconds since 1970.
};

}  // namespace

std::unique_ptr<Destination> open_lake_destination(std::shared_ptr<TableFormat> format,
                                                   std::string name) {
  return std::make_unique<LakeDestination>(std::move(format), std::move(name));
}

}  // namespace floodmark::lake
