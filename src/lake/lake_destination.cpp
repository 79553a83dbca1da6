#include "lake/lake_destination.h"

#include "base/digest.h"
#include "base/failure_point.h"
#include "contract/stored_state_json.h"
#include "data/number_text.h"
#include "lake/lake_load.h"

namespace floodmark::lake {
namespace {

using files::Depth;
using files::FileEntry;
using files::join_path;

constexpr std::string_view kErasureNote = "_floodmark_erase_before_";
constexpr std::string_view kPageFolder = "_floodmark_pages";

// A data file never changes, so the same files with the same columns hold the same rows.
std::string seal_of(const Snapshot& table) {
  std::set<std::string> parts;
  for (const DataFile& file : table.files)
    parts.insert(fmt::format("{} {}", files::file_name(file.entry.path), file.entry.size));
  for (const auto& [name, type] : table.columns) parts.insert(name + " " + to_string(type));
  return digest_of(fmt::format("{}", fmt::join(parts, "\n")), kDigestDigits);
}

class LakeDestination : public Destination, EditCheck {
 public:
  LakeDestination(std::shared_ptr<TableFormat> format, std::string name)
      : format_(std::move(format)),
        store_(*format_->store()),
        traits_(format_->traits()),
        name_(std::move(name)),
        table_{"", files::stem_of(format_->path())} {}
  LakeDestination(const LakeDestination&) = delete;
  LakeDestination& operator=(const LakeDestination&) = delete;
  ~LakeDestination() override {
    try {
      if (!traits_.is_one_file) remove(change_.added);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run removes them.
    }
  }

  NameRules name_rules() const override { return traits_.names; }
  bool only_replaces() const override { return traits_.is_one_file; }

  const TableState& load_state(Access access) override {
    if (access == Access::kWrite && !traits_.is_one_file) lock_ = store_.lock(format_->path());
    state_read_at_ = Instant::now().seconds;
    found_ = format_->load(Access::kWrite);
    // An earlier run, or an earlier attempt of this one, may have ended just after its commit.
    if (access == Access::kWrite && found_.version >= 0) {
      if (!traits_.keeps_removed_files) remove(orphan_files(found_));
      if (finish_erasure(found_)) found_ = format_->load(Access::kWrite);
    }
    change_ = {.next = found_};
    if (found_.name.empty()) change_.next.name = name_.empty() ? table_.name : name_;
    table_state_ = {.location = format_->location(),
                    .name = table_,
                    .has_rows = std::ranges::any_of(
                        found_.files, [](const DataFile& file) { return file.rows != 0; }),
                    .states = found_.states,
                    .capabilities = found_.capabilities};
    if (found_.version >= 0) table_state_.columns = found_.columns;
    table_state_.capabilities.partitions = true;
    table_state_.capabilities.replace_starts_over = traits_.replace_starts_over;
    // Someone who takes the path for a database would load a second table over the first.
    for (const WriteStrategy strategy : {kReplace, kScd2, kCdc}) {
      if (name_.empty() || name_ == change_.next.name) break;
      table_state_.capabilities.cannot.try_emplace(
          strategy, fmt::format("the path holds the table {0}, not {1} (give --dest-table {0} to "
                                "load over it, or another path)",
                                found_.name, name_));
    }
    return table_state_;
  }

  std::optional<Type> stored_type(const Type& type) override { return format_->new_type(type); }

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    return prepare_lake_load(*format_, change_, spec);
  }

  void commit(const StateUpdate& update) override {
    if (update.pages) write_pages(*update.pages);
    const auto lock = std::move(lock_);
    if (traits_.is_one_file) return;
    change_.next.states = stored_state::dated(update.states, found_.states);
    ++change_.next.version;
    const std::vector<DataFile> orphans = orphan_files(change_.next);
    if (changes_nothing() && orphans.empty()) return;
    if (change_.erases_history) store_.put(erasure_note(change_.next.version), "\n");
    reach(FailurePoint::kBeforeCommit, store_.context());
    // From here on the commit may land, even if its reply does not.
    const Change change = std::exchange(change_, {});
    if (!format_->commit(change)) {
      change_.added = change.added;
      throw Error(ErrorKind::kBusy,
                  fmt::format("another writer changed {} during the run.", format_->location()),
                  Persistence::kTransient);
    }
    reach(FailurePoint::kAfterCommit, store_.context());
    try {
      remove(orphans);
      if (change.erases_history) finish_erasure(change.next);
    } catch (const Error& error) {
      const std::string message =
          fmt::format("the rows are committed, but {} still has old files: {}", format_->location(),
                      error.what());
      // Every reader of such a table goes by its log, and so never sees the old files.
      if (traits_.keeps_removed_files && !change.erases_history)
        return store_.context().warn(message);
      throw Error(error.kind(), message + " The next run removes them.",
                  error.transient() ? Persistence::kTransient : Persistence::kPermanent);
    }
  }

  EditCheck* edit_check() override { return this; }
  bool is_intact(const std::string& seal, std::int64_t /*rows*/,
                 const std::string& /*valid_to*/) override {
    return seal == seal_of(found_);
  }
  std::string seal() override { return seal_of(change_.next); }

  std::optional<std::string> read_page(const std::string& name) override {
    const auto file = store_.stat(join_path(page_folder(), name));
    return file ? std::optional(store_.read(*file)) : std::nullopt;
  }

 private:
  // A bucket has no lock, so a recent page there may be one that another run is about to commit.
  void write_pages(const PageUpdate& pages) {
    const auto& [added, kept] = pages;

    for (const FileEntry& file : store_.list(page_folder(), Depth::kFolder)) {
      const bool may_be_in_use = !lock_ && file.second > state_read_at_ - kSecondsPerDay;
      if (!kept.contains(files::file_name(file.path)) && !may_be_in_use) store_.remove(file.path);
    }
    for (const auto& [name, text] : added) store_.put(join_path(page_folder(), name), text);
  }

  std::string page_folder() const { return join_path(format_->path(), kPageFolder); }

  bool changes_nothing() const {
    const auto remembered = [](const Snapshot& table) {
      std::map<std::string, std::string> checkpoints;
      for (const StoredState& state : table.states) checkpoints[state.source] = state.checkpoint;
      return checkpoints;
    };
    return change_.added.empty() && change_.removed.empty() && !change_.starts_over &&
           change_.next.columns == found_.columns && remembered(change_.next) == remembered(found_);
  }

  // This note is written before the version's commit, and removed once the history is erased.
  std::string erasure_note(std::int64_t version) const {
    return join_path(format_->log_folder(), fmt::format("{}{}", kErasureNote, version));
  }

  // Returns whether there was an erasure to finish.
  bool finish_erasure(const Snapshot& table) const {
    Names notes;
    for (const FileEntry& file : store_.list(format_->log_folder(), Depth::kFolder)) {
      const std::string name = files::file_name(file.path);
      const auto version = name.starts_with(kErasureNote)
                               ? try_parse_integer(name.substr(kErasureNote.size()))
                               : std::nullopt;
      if (version && *version <= table.version) notes.push_back(file.path);
    }
    if (notes.empty()) return false;
    format_->erase_history(table);
    store_.remove_empty_partitions(format_->path());
    for (const std::string& note : notes) store_.remove(note);
    return true;
  }

  // Lists the files that can be removed. Once this version is committed, no run can commit a file
  // that was written for it or for an earlier one.
  std::vector<DataFile> orphan_files(const Snapshot& table) const {
    std::set<std::string> live;
    for (const DataFile& file : table.files) live.insert(file.entry.path);
    std::vector<DataFile> orphans;
    for (const FileEntry& file : store_.list(format_->path(), Depth::kTree)) {
      const auto version = data_file_version(file.path);
      const Names folders = split(file.path.substr(format_->path().size() + 1), '/');
      const bool is_this_tables =
          std::all_of(folders.begin(), folders.end() - 1,
                      [](const std::string& name) { return contains(name, "="); });
      if (!version || !is_this_tables || live.contains(file.path) || *version > table.version)
        continue;
      if (*version == table.version || !traits_.keeps_removed_files) orphans.push_back({file});
    }
    return orphans;
  }

  void remove(const std::vector<DataFile>& files) const {
    for (const DataFile& file : files) store_.remove(file.entry.path);
  }

  std::shared_ptr<TableFormat> format_;
  files::ObjectStore& store_;
  const TableFormat::Traits& traits_;
  std::string name_;
  TableName table_;
  std::shared_ptr<void> lock_;
  Snapshot found_;
  Change change_;
  TableState table_state_;
  std::int64_t state_read_at_ = 0;  // This counts seconds since 1970.
};

}  // namespace

std::unique_ptr<Destination> open_lake_destination(std::shared_ptr<TableFormat> format,
                                                   std::string name) {
  return std::make_unique<LakeDestination>(std::move(format), std::move(name));
}

}  // namespace floodmark::lake
