#include "lake/lake_destination.h"

#include <set>

#include "base/failure_point.h"
#include "contract/stored_state_json.h"
#include "data/number_text.h"
#include "lake/lake_load.h"

namespace floodmark::lake {
namespace {

constexpr std::string_view kErasureNote = "_floodmark_erase_before_";
constexpr std::string_view kPageFolder = "_floodmark_pages";

class LakeDestination : public Destination {
 public:
  LakeDestination(std::shared_ptr<TableFormat> lake, std::string name)
      : lake_(std::move(lake)), name_(std::move(name)), table_{"", files::stem_of(lake_->path())} {}
  LakeDestination(const LakeDestination&) = delete;
  LakeDestination& operator=(const LakeDestination&) = delete;
  ~LakeDestination() override {
    try {
      if (!lake_->traits().is_one_file) remove(change_.added);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run removes them.
    }
  }

  NameRules name_rules() const override { return lake_->traits().names; }
  bool only_replaces() const override { return lake_->traits().is_one_file; }

  const TableState& load_state(Access access) override {
    if (access == Access::kWrite && !lake_->traits().is_one_file)
      lock_ = lake_->store()->lock(lake_->path());
    state_read_at_ = Instant::now().seconds;
    found_ = lake_->load(Access::kWrite);
    // An earlier run, or an earlier attempt of this one, may have ended just after its commit.
    if (access == Access::kWrite && found_.version >= 0) {
      if (!lake_->traits().keeps_removed_parts) remove(dead_parts(found_));
      if (finish_erasure(found_)) found_ = lake_->load(Access::kWrite);
    }
    change_ = {.next = found_};
    if (found_.name.empty()) change_.next.name = name_.empty() ? table_.name : name_;
    table_state_ = {.location = location(),
                    .name = table_,
                    .has_rows = std::ranges::any_of(
                        found_.parts, [](const DataFile& part) { return part.rows != 0; }),
                    .states = found_.states,
                    .capabilities = found_.capabilities};
    if (found_.version >= 0) table_state_.columns = found_.columns;
    table_state_.capabilities.partitions = true;
    table_state_.capabilities.replace_starts_over = lake_->traits().replace_starts_over;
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

  std::unique_ptr<Load> prepare(const LoadSpec& spec) override {
    return prepare_lake_load(*lake_, change_, spec);
  }

  void commit(const StateUpdate& update) override {
    if (update.pages) write_pages(*update.pages);
    const auto lock = std::move(lock_);
    if (lake_->traits().is_one_file) return;
    change_.next.states = stored_state::dated(update.states, found_.states);
    ++change_.next.version;
    const std::vector<DataFile> dead = dead_parts(change_.next);
    if (changes_nothing() && dead.empty()) return;
    if (change_.erases_history) lake_->store()->put(erasure_note(change_.next.version), "\n");
    reach(FailurePoint::kBeforeCommit, lake_->store()->context());
    // From here on the commit may land, even if its reply does not.
    const Change change = std::exchange(change_, {});
    if (!lake_->commit(change)) {
      change_.added = change.added;
      throw Error(ErrorKind::kBusy,
                  fmt::format("another writer changed {} during the run.", location()),
                  Persistence::kTransient);
    }
    reach(FailurePoint::kAfterCommit, lake_->store()->context());
    try {
      remove(dead);
      if (change.erases_history) finish_erasure(change.next);
    } catch (const Error& error) {
      const std::string message = fmt::format(
          "the rows are committed, but {} still has old files: {}", location(), error.what());
      // Every reader of such a table goes by its log, and so never sees them.
      if (lake_->traits().keeps_removed_parts && !change.erases_history)
        return lake_->store()->context().warn(message);
      throw Error(error.kind(), message + " The next run removes them.",
                  error.transient() ? Persistence::kTransient : Persistence::kPermanent);
    }
  }

  std::optional<std::string> read_page(const std::string& name) override {
    const auto file = lake_->store()->stat(files::join_path(page_folder(), name));
    return file ? std::optional(lake_->store()->read(*file)) : std::nullopt;
  }

 private:
  std::string location() const { return lake_->location(); }

  // A bucket has no lock, so a recent page there may be one that another run is about to commit.
  void write_pages(const PageUpdate& pages) {
    const auto& [added, kept] = pages;
    files::ObjectStore& store = *lake_->store();
    for (const files::FileEntry& file : store.list(page_folder(), files::Depth::kFolder)) {
      const bool may_be_a_rivals = !lock_ && file.second > state_read_at_ - kSecondsPerDay;
      if (!kept.contains(files::file_name(file.path)) && !may_be_a_rivals) store.remove(file.path);
    }
    for (const auto& [name, text] : added) store.put(files::join_path(page_folder(), name), text);
  }

  std::string page_folder() const { return files::join_path(lake_->path(), kPageFolder); }

  bool changes_nothing() const {
    const auto remembered = [](const Snapshot& table) {
      std::map<std::string, std::string> checkpoints;
      for (const StoredState& state : table.states) checkpoints[state.source] = state.checkpoint;
      return checkpoints;
    };
    return change_.added.empty() && change_.removed.empty() && !change_.starts_over &&
           change_.next.columns == found_.columns && remembered(change_.next) == remembered(found_);
  }

  // It is written before the commit of this version, and removed once the history is erased.
  std::string erasure_note(std::int64_t version) const {
    return files::join_path(lake_->log_folder(), fmt::format("{}{}", kErasureNote, version));
  }

  // Returns whether there was one to finish.
  bool finish_erasure(const Snapshot& table) const {
    Names notes;
    for (const files::FileEntry& file :
         lake_->store()->list(lake_->log_folder(), files::Depth::kFolder)) {
      const std::string name = files::file_name(file.path);
      const auto version = name.starts_with(kErasureNote)
                               ? try_parse_integer(name.substr(kErasureNote.size()))
                               : std::nullopt;
      if (version && *version <= table.version) notes.push_back(file.path);
    }
    if (notes.empty()) return false;
    lake_->erase_history(table);
    lake_->store()->remove_empty_partitions(lake_->path());
    for (const std::string& note : notes) lake_->store()->remove(note);
    return true;
  }

  // Once this version is taken, no run can commit a part that was written for it, or for an
  // earlier.
  std::vector<DataFile> dead_parts(const Snapshot& table) const {
    std::set<std::string> live;
    for (const DataFile& part : table.parts) live.insert(part.file.path);
    std::vector<DataFile> dead;
    for (const files::FileEntry& file : lake_->store()->list(lake_->path(), files::Depth::kTree)) {
      const auto version = part_version(file.path);
      const Names folders = split(file.path.substr(lake_->path().size() + 1), '/');
      const bool is_this_tables =
          std::all_of(folders.begin(), folders.end() - 1,
                      [](const std::string& name) { return contains(name, "="); });
      if (!version || !is_this_tables || live.contains(file.path) || *version > table.version)
        continue;
      if (*version == table.version || !lake_->traits().keeps_removed_parts) dead.push_back({file});
    }
    return dead;
  }

  void remove(const std::vector<DataFile>& parts) const {
    for (const DataFile& part : parts) lake_->store()->remove(part.file.path);
  }

  std::shared_ptr<TableFormat> lake_;
  std::string name_;
  TableName table_;
  std::shared_ptr<void> lock_;
  Snapshot found_;
  Change change_;
  TableState table_state_;
  std::int64_t state_read_at_ = 0;  // In seconds since 1970.
};

}  // namespace

std::unique_ptr<Destination> open_lake_destination(std::shared_ptr<TableFormat> lake,
                                                   std::string name) {
  return std::make_unique<LakeDestination>(std::move(lake), std::move(name));
}

}  // namespace floodmark::lake
