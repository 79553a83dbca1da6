#include "lake/lake_load.h"

#include "data/number_text.h"
#include "data/prefetch.h"
#include "lake/file_merge.h"
#include "lake/receipt.h"
#include "sql/write/table_plan.h"
#include "transform/conversion.h"

namespace floodmark::lake {
namespace {

using Remove = WriteRule::Remove;

constexpr std::string_view kDataFileMark = "-floodmark-";
constexpr std::size_t kVersionDigits = 8;

std::string extension_of(const files::WriteOptions& options) {
  constexpr std::array<std::string_view, 3> kEndings = {"", ".gz", ".zst"};
  const auto compression = options.compression.value_or(files::Compression::kNone);
  const std::size_t ending =
      is_columnar(options.format) ? 0 : static_cast<std::size_t>(compression);
  return fmt::format("{}{}", to_string(options.format.value()), kEndings.at(ending));
}

class LakeLoad : public Load, DistributedLoad {
 public:
  LakeLoad(TableFormat& format, Change& change, LoadSpec spec)
      : format_(format), change_(change), table_(change.next), spec_(std::move(spec)) {
    const bool replaces = spec_.rule.remove == Remove::kEverything;
    change.starts_over = table_.version < 0 || spec_.start_over ||
                         (replaces && format.traits().replace_starts_over && !spec_.refuse_drift);
    options_ = format.prepare(spec_, change.starts_over);
    plan_columns();
    plan_partitions();
    drops_all_ = change.starts_over || (replaces && !spec_.max_deletes);
    if (spec_.erase_old_values && table_.version >= 0) plan_erasure();
    const bool takes_rows_as_they_are =
        drops_all_ || table_.files.empty() || !spec_.rule.one_row_per_key();
    const bool must_pick_rows =
        spec_.rule.one_row_per_key() && !spec_.key.empty() && !spec_.key_is_declared;
    is_direct_ = takes_rows_as_they_are && !must_pick_rows && table_.partitioned_by.empty() &&
                 names_of(spec_.columns) == names_of(table_.columns);
    writer_.emplace(*format.store(), plan_files(), change.added);
  }

  const LoadLayout& layout() const override { return layout_; }
  std::optional<Instant> version_time() const override {
    return merge_ ? merge_->version_time() : std::nullopt;
  }
  DistributedLoad* distributed() override { return format_.traits().is_one_file ? nullptr : this; }

  void write(BatchStream& rows, ReadKind read_kind) override {
    if (!goes_directly(read_kind)) return merge().write(rows, read_kind);
    direct_rows_ += write_files(rows);
  }

  // A staged file that does not join the table is an orphan, which the commit removes.
  std::string stage(BatchStream& rows) override {
    Receipt receipt{table_.version, is_direct_};
    files::DataFilePlan plan = plan_files();
    if (!is_direct_)
      plan = {format_.path(),
              [name = plan.name](std::size_t number) { return "_" + name(number) + ".arrow"; },
              {files::Format::kArrow},
              spec_.columns};
    writer_.emplace(*format_.store(), plan, receipt.files);
    while (const Batch batch = rows.next()) {
      if (is_direct_) format_.check_rows(*batch, table_);
      writer_->write(*batch);
    }
    writer_->finish(false);
    writer_.reset();
    return receipt.text();
  }

  void adopt(const std::string& text, ReadKind read_kind) override {
    const Receipt receipt = Receipt::check(text, format_, table_.version);
    if (receipt.is_final && goes_directly(read_kind)) {
      change_.added.insert(change_.added.end(), receipt.files.begin(), receipt.files.end());
      for (const DataFile& file : receipt.files) direct_rows_ += file.rows.value();
      return;
    }
    const auto open = [&](const DataFile& file) -> std::shared_ptr<files::TableFile> {
      const files::Format kind = receipt.is_final ? options_.format.value() : files::Format::kArrow;
      return open_table_file(files::input_of(format_.store(), file.entry), kind,
                             files::ReadOptions::ours(kind, options_.separator()));
    };
    Prefetch rows(files::read_data_files(receipt.files, open, spec_.columns));
    write(rows, read_kind);
  }

  RowCounts apply() override {
    const std::int64_t dropped = drops_all_ ? drop_all() : 0;
    const bool rewrites_all = is_widened_ && !table_.files.empty();
    RowCounts counts;
    if (merge_ || rewrites_all || !is_direct_)
      counts = merge().apply(table_.files, change_.removed, rewrites_all);
    counts = {counts.read + direct_rows_, counts.inserted + direct_rows_, counts.updated,
              counts.deleted + dropped};
    if (drops_all_)
      check_delete_limit(spec_.max_deletes, dropped - counts.inserted, dropped, format_.location());
    if (merge_) {
      Prefetch rows(merge_->rows_to_write(table_.partitioned_by));
      write_files(rows);
    }
    writer_.value().finish(table_.files.empty() && !format_.traits().keeps_removed_files);
    table_.files.insert(table_.files.end(), change_.added.begin(), change_.added.end());
    return counts;
  }

 private:
  bool goes_directly(ReadKind read_kind) const {
    return is_direct_ && (read_kind == ReadKind::kNew || spec_.rule.one_row_per_key());
  }

  // Older versions that others can read are given up only when the user asks for it.
  void plan_erasure() {
    if (format_.traits().keeps_removed_files ? !spec_.start_over : !drops_all_)
      refuse(
          "{} holds values that are now masked or left out, and its older files would keep them. "
          "Reload it with --full-refresh, which erases its earlier versions.",
          format_.location());
    change_.erases_history = true;
  }

  void plan_columns() {
    std::optional<TableInfo> info;
    if (!change_.starts_over) {
      info.emplace();
      for (const auto& [name, type] : table_.columns)
        info->columns.push_back({name, type, contains(table_.required, name)});
    }
    const TablePlan plan =
        plan_table([this](const Column& column) { return format_.stored_type(column.type); },
                   format_.traits().names, {"", table_.name}, info, spec_);
    if (change_.starts_over) {
      table_.columns.clear();
      table_.required.clear();
    }
    for (const Widening& widening : plan.widened)
      std::ranges::find(table_.columns, widening.column, &Column::name)->type = widening.to;
    table_.columns.insert(table_.columns.end(), plan.added.begin(), plan.added.end());
    is_widened_ = !plan.widened.empty();
    spec_.columns = plan.loaded;
    layout_ = {.columns = typed(plan.loaded), .changes = plan.changes};
    Names definitions;
    for (const auto& [name, type] : table_.columns)
      definitions.push_back(enclose(name, '"') + " " + type.native.name);
    if (change_.starts_over)
      layout_.creates = fmt::format("{} ({})", format_.location(), join(definitions));
  }

  void plan_partitions() {
    Names wanted;
    for (const std::string& name : spec_.partition_by) {
      const Column& column =
          table_.columns[column_position(names_of(table_.columns), name, "--partition-by")];
      if (column.type.kind == kBinary || column.type.kind == kFloat || column.type.kind == kJson ||
          column.type.kind >= kGeometry)
        refuse("--partition-by cannot take column \"{}\", which is {}.", column.name,
               to_string(column.type));
      if (!contains(wanted, column.name)) wanted.push_back(column.name);
    }
    if (wanted.size() == table_.columns.size())
      refuse("--partition-by leaves no column for the files.");
    if (!change_.starts_over && !wanted.empty() && wanted != table_.partitioned_by) {
      refuse(
          "{} is partitioned by {}. Drop --partition-by, or recreate the table with "
          "--full-refresh.",
          format_.location(),
          table_.partitioned_by.empty() ? "nothing" : join(table_.partitioned_by));
    }
    if (change_.starts_over && wanted.empty() && !table_.partitioned_by.empty())
      format_.store()->context().warn(
          fmt::format("without --partition-by, {} is no longer partitioned by {}.",
                      format_.location(), join(table_.partitioned_by)));
    if (change_.starts_over) table_.partitioned_by = wanted;
  }

  files::DataFilePlan plan_files() const {
    if (format_.traits().is_one_file)
      return {format_.path(), [](std::size_t) { return ""; }, options_, table_.columns, {}, true};
    const std::string start = fmt::format("part-{:0{}}{}{}", table_.version + 1, kVersionDigits,
                                          kDataFileMark, random_id());
    return {format_.path(),
            [start, extension = extension_of(options_)](std::size_t number) {
              return fmt::format("{}-{:05}.{}", start, number, extension);
            },
            options_, table_.columns, table_.partitioned_by};
  }

  FileMerge& merge() {
    if (!merge_) merge_.emplace(format_, table_.name, table_.columns, spec_);
    return *merge_;
  }

  std::int64_t write_files(BatchStream& rows) {
    std::int64_t count = 0;
    while (const Batch batch = rows.next()) {
      format_.check_rows(*batch, table_);
      writer_.value().write(*batch);
      count += batch->num_rows();
    }
    return count;
  }

  std::int64_t drop_all() {
    std::int64_t rows = 0;
    for (const DataFile& file : table_.files) {
      rows += file.rows.value_or(0);
      if (file.rows) continue;
      const auto opened = format_.open(file);
      for (const auto stream = opened->read({opened->columns().at(0)});
           const Batch batch = stream->next();)
        rows += batch->num_rows();
    }
    change_.removed = std::exchange(table_.files, {});
    return rows;
  }

  TableFormat& format_;
  Change& change_;
  Snapshot& table_;
  LoadSpec spec_;
  LoadLayout layout_;
  files::WriteOptions options_;
  std::optional<files::DataFileWriter> writer_;
  std::optional<FileMerge> merge_;
  bool drops_all_ = false;
  bool is_widened_ = false;  // Readers expect a column to have one type in every file.
  bool is_direct_ = false;
  std::int64_t direct_rows_ = 0;
};

}  // namespace

std::optional<std::int64_t> data_file_version(const std::string& path) {
  const std::string name = files::file_name(path);
  const auto mark = name.find(kDataFileMark);
  if (mark == std::string::npos || mark < kVersionDigits || !contains(name, "part-"))
    return std::nullopt;
  return try_parse_integer(name.substr(mark - kVersionDigits, kVersionDigits));
}

std::optional<std::int64_t> version_in_name(const std::string& path) {
  constexpr std::size_t kLogVersionDigits = 20;
  for (const std::string& word : split(files::file_name(path), '.')) {
    if (word.size() == kLogVersionDigits && is_digit(word[0])) return try_parse_integer(word);
  }
  return std::nullopt;
}

std::unique_ptr<Load> prepare_lake_load(TableFormat& format, Change& change, const LoadSpec& spec) {
  return std::make_unique<LakeLoad>(format, change, spec);
}

}  // namespace floodmark::lake
