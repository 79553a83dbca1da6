#include "lake/write/lake_load.h"

#include "data/number_text.h"
#include "data/prefetch.h"
#include "lake/scan.h"
#include "lake/write/compaction.h"
#include "lake/write/file_merge.h"
#include "lake/write/load_notes.h"
#include "lake/write/receipt.h"
#include "lake/write/table_layout.h"

namespace floodmark::lake {
namespace {

using Remove = WriteRule::Remove;

// Gives the rows of a load as the table will store them, and counts them.
class IncomingRows : public BatchStream {
 public:
  IncomingRows(BatchStream& rows, RowRules& rules, std::int64_t& count)
      : rows_(rows), rules_(rules), count_(count) {}

  Batch next() override {
    const Batch batch = rows_.next();
    count_ += batch ? batch->num_rows() : 0;
    return batch ? rules_.as_stored(batch) : nullptr;
  }
  void interrupt() override { rows_.interrupt(); }

 private:
  BatchStream& rows_;
  RowRules& rules_;
  std::int64_t& count_;
};

// A small file is as quickly rewritten, and one with many deleted rows slows every reader.
bool is_worth_keeping(const DataFile& file, std::int64_t rows, std::int64_t deleted) {
  constexpr std::int64_t kLargeRows = 1000;
  constexpr std::int64_t kLargeBytes = std::int64_t{1} << 20;
  return (rows >= kLargeRows || file.entry.size >= kLargeBytes) && deleted <= rows / 4;
}

// Whether a column has this name, or a field this path.
bool has_path(const Schema& columns, std::string_view path) {
  return std::ranges::any_of(columns, [path](const Column& column) {
    const std::size_t size = column.name.size();
    if (!equal_ignoring_case(path.substr(0, size), column.name)) return false;
    const Type& type = column.type.kind == kList ? column.type.children.at(0).type : column.type;
    return path.size() == size ||
           (path[size] == '.' && has_path(type.children, path.substr(size + 1)));
  });
}

class LakeLoad : public Load, DistributedLoad {
 public:
  LakeLoad(TableFormat& format, PendingCommit& commit, LoadSpec spec)
      : format_(format),
        commit_(commit),
        change_(commit.change),
        table_(change_.next),
        spec_(std::move(spec)) {
    const bool replaces = spec_.rule.remove == Remove::kEverything;
    change_.starts_over = table_.version < 0 || spec_.start_over ||
                          (replaces && format.traits().replace_starts_over && !spec_.refuse_drift);
    options_ = format.prepare(spec_, change_.starts_over);
    planned_ = plan_layout(format, spec_, change_);
    spec_.columns = planned_.loaded;
    drops_all_ = change_.starts_over || (replaces && !spec_.max_deletes);
    if (table_.version >= 0 && (spec_.erase_old_values || once_held_withheld())) plan_erasure();
    rules_ = format.row_rules(change_, spec_.columns);
    const bool takes_rows_as_they_are =
        drops_all_ || stored_files().empty() || !spec_.rule.one_row_per_key();
    const bool must_pick_rows = is_keyed() && !spec_.key_is_declared;
    is_direct_ = takes_rows_as_they_are && !must_pick_rows &&
                 names_of(spec_.columns) == names_of(table_.columns);
    // Rows that are written unchecked would double a key that another writer adds meanwhile.
    if (is_direct_ && is_keyed() && !drops_all_)
      commit_.clashes = [](const DataFile&) { return true; };
  }

  const LoadLayout& layout() const override { return planned_.layout; }
  std::optional<Instant> version_time() const override {
    return merge_ ? merge_->version_time() : std::nullopt;
  }
  DistributedLoad* distributed() override { return format_.traits().is_one_file ? nullptr : this; }

  void write(BatchStream& rows, ReadKind read_kind) override {
    IncomingRows incoming(rows, *rules_, incoming_rows_);
    if (!goes_directly(read_kind)) return merge().write(incoming, read_kind);
    while (const Batch batch = incoming.next()) {
      writer().write(completed(batch));
      direct_rows_ += batch->num_rows();
    }
  }

  // A staged file that does not join the table is an orphan, which the commit removes.
  std::string stage(BatchStream& rows) override {
    Receipt receipt{Receipt::identity_of(commit_.base()), is_direct_};
    files::DataFilePlan plan = format_.plan_files(change_);
    const std::string prefix = file_prefix(change_, table_.version);
    if (format_.shared() != nullptr) leave_note(format_, prefix);
    if (!is_direct_) plan = {.folder = format_.path(), .columns = spec_.columns};
    plan.options = is_direct_ ? options_ : files::WriteOptions{files::Format::kArrow};
    plan.name = data_file_names(is_direct_ ? prefix : "_" + prefix, plan.options);
    files::DataFileWriter writer(*format_.store(), plan, receipt.files);
    while (const Batch batch = rows.next()) writer.write(is_direct_ ? completed(batch) : batch);
    writer.finish(false);
    return receipt.text();
  }

  void adopt(const std::string& text, ReadKind read_kind) override {
    const files::DataFilePlan& plan = file_plan();
    const Receipt receipt = Receipt::check(text, format_, commit_.base(), plan.folder);
    if (receipt.is_final && goes_directly(read_kind)) {
      change_.added.insert(change_.added.end(), receipt.files.begin(), receipt.files.end());
      for (const DataFile& file : receipt.files) direct_rows_ += file.rows.value();
      return;
    }
    Prefetch rows(receipt.read(format_.store(), plan, spec_.columns));
    write(rows, read_kind);
  }

  RowCounts apply() override {
    if (!drops_all_ && format_.shared() != nullptr) prepare_table();
    const std::int64_t dropped = drops_all_ ? drop_all() : 0;
    FileMerge::Outcome merged;
    if (merge_ || !is_direct_)
      merged = merge().apply(drops_all_ ? std::vector<DataFile>{} : stored_files(),
                             commit_.base().columns);
    const RowCounts counts = {merged.counts.read + direct_rows_,
                              merged.counts.inserted + direct_rows_, merged.counts.updated,
                              merged.counts.deleted + dropped};
    if (drops_all_)
      check_delete_limit(spec_.max_deletes, dropped - counts.inserted, dropped, format_.title());
    if (!drops_all_) remove_rows(merged.gone);
    if (merge_) write_merged_rows();
    if (format_.shared() == nullptr) writer();
    if (writer_)
      writer_->finish(format_.shared() == nullptr &&
                      stored_files().size() == change_.removed.size());
    if (planned_.rewrites_all || (drops_all_ && spec_.max_deletes))
      commit_.clashes = [](const DataFile&) { return true; };
    commit_.list_next_files();
    return counts;
  }

 private:
  const std::vector<DataFile>& stored_files() const { return commit_.base().files; }
  bool is_keyed() const { return spec_.rule.one_row_per_key() && !spec_.key.empty(); }
  bool goes_directly(ReadKind read_kind) const {
    return is_direct_ && (read_kind == ReadKind::kNew || spec_.rule.one_row_per_key());
  }

  // Another program may have dropped such a column, or restored a version from before it came.
  bool once_held_withheld() const {
    if (!spec_.start_over || format_.shared() == nullptr) return false;
    Names lost = spec_.withheld;
    std::erase_if(
        lost, [this](const std::string& path) { return has_path(commit_.base().columns, path); });
    for (const Schema& former :
         lost.empty() ? std::vector<Schema>{} : format_.shared()->former_columns()) {
      if (std::ranges::any_of(
              lost, [&former](const std::string& path) { return has_path(former, path); }))
        return true;
    }
    return false;
  }

  // Older versions that others can read are given up only when the user asks for it.
  void plan_erasure() {
    if (format_.shared() != nullptr ? !spec_.start_over : !drops_all_)
      refuse(
          "{} holds values that are now masked or left out, and its older files would keep them. "
          "Reload it with --full-refresh, which erases its earlier versions.",
          format_.title());
    change_.erases_history = true;
  }

  // The later the table is read, the fewer of other writers' commits can conflict with this one.
  // And a compaction comes first, so that the load's own commit can record the files as they then
  // are.
  void prepare_table() {
    if (merge_ && commit_.age() > std::chrono::milliseconds(500)) commit_.catch_up();
    const std::vector<DataFile> due = files_due_for_compaction(commit_.base());
    if (due.empty() || incoming_rows_ + direct_rows_ == 0 || planned_.rewrites_all) return;
    try {
      compact(format_, commit_.base(), due);
    } catch (const Conflict&) {
      return commit_.catch_up();
    }
    commit_.follow_compaction();
  }

  const files::DataFilePlan& file_plan() {
    if (plan_) return *plan_;
    files::DataFilePlan plan = format_.plan_files(change_);
    plan.options = options_;
    plan.name = plan.is_one_file ? [](std::size_t) { return std::string(); }
                                 : data_file_names(commit_.begin_writing(), options_);
    return plan_.emplace(std::move(plan));
  }

  files::DataFileWriter& writer() {
    if (writer_) return *writer_;
    const files::DataFilePlan& plan = file_plan();
    return writer_.emplace(*format_.store(), plan, change_.added);
  }

  FileMerge& merge() {
    if (!merge_) merge_.emplace(format_, table_.name, table_.columns, spec_);
    change_.read_the_table = true;
    return *merge_;
  }

  Batch completed(const Batch& batch) const {
    Batch whole = rules_->complete(batch);
    check_required(*whole, table_, format_.title());
    return whole;
  }

  void write_merged_rows() {
    const auto keys = std::make_shared<KeyFilter>(
        is_keyed() && !drops_all_ ? columns_named(spec_.key, table_.columns, format_.traits().names)
                                  : Schema{});
    bool has_rows = false;
    for (Prefetch rows(merge().new_rows()); const Batch batch = rows.next(); has_rows = true) {
      writer().write(completed(batch));
      std::vector<ColumnView> views;
      for (const Column& column : keys->columns())
        views.emplace_back(*batch->column_data(batch->schema()->GetFieldIndex(column.name)));
      keys->add(views, batch->num_rows());
    }
    if (has_rows && is_keyed() && !drops_all_)
      commit_.clashes = [keys, &format = format_](const DataFile& file) {
        return !keys->find(format, file).empty();
      };
  }

  // A file loses rows by a delete file or a deletion vector, or else by being written again.
  void remove_rows(const std::map<std::size_t, Positions>& gone) {
    std::map<std::string, Positions> remaining;
    for (std::size_t i = 0; i < stored_files().size(); ++i) {
      if (!gone.contains(i) && !planned_.rewrites_all) continue;
      const DataFile& file = stored_files()[i];
      Positions left = live_positions(format_, file);
      if (gone.contains(i)) left -= gone.at(i);
      const std::int64_t rows = stored_rows(format_, file);
      if (table_.takes_deletes && !planned_.rewrites_all &&
          is_worth_keeping(file, rows, rows - left.size())) {
        RowDeletes& deletes = change_.deletes.emplace_back(file, format_.deleted_rows(file));
        deletes.positions |= gone.at(i);
        deletes.file.rows = rows;
      } else {
        change_.removed.push_back(file);
        remaining[file.entry.path] = std::move(left);
      }
    }
    if (!change_.deletes.empty()) file_plan();
    if (change_.removed.empty()) return;
    files::DataFileWriter& files = writer();
    const auto choose = [&remaining](const DataFile& file) {
      return remaining.at(file.entry.path);
    };
    for (Prefetch rows(scan(format_, change_.removed, table_.columns, choose));
         const Batch batch = rows.next();)
      files.write(batch);
  }

  std::int64_t drop_all() {
    std::int64_t rows = 0;
    for (const DataFile& file : stored_files()) rows += live_rows(format_, file);
    change_.removed = stored_files();
    commit_.removes_all = true;
    return rows;
  }

  TableFormat& format_;
  PendingCommit& commit_;
  Change& change_;
  Snapshot& table_;
  LoadSpec spec_;
  TableLayout planned_;
  files::WriteOptions options_;
  std::unique_ptr<RowRules> rules_;
  std::optional<files::DataFilePlan> plan_;
  std::optional<files::DataFileWriter> writer_;
  std::optional<FileMerge> merge_;
  bool drops_all_ = false;
  bool is_direct_ = false;
  std::int64_t incoming_rows_ = 0;
  std::int64_t direct_rows_ = 0;
};

}  // namespace

std::optional<std::int64_t> version_in_name(const std::string& path) {
  constexpr std::size_t kLogVersionDigits = 20;
  for (const std::string& word : split(files::file_name(path), '.')) {
    if (word.size() == kLogVersionDigits && is_digit(word[0])) return try_parse_integer(word);
  }
  return std::nullopt;
}

std::unique_ptr<Load> prepare_lake_load(TableFormat& format, PendingCommit& commit,
                                        const LoadSpec& spec) {
  return std::make_unique<LakeLoad>(format, commit, spec);
}

}  // namespace floodmark::lake
