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

constexpr std::string_view kPartMark = "-floodmark-";
constexpr std::size_t kVersionDigits = 8;

std::string extension_of(const files::WriteOptions& options) {
  const files::Format format = options.format.value();
  const bool is_text = format != files::Format::kParquet && format != files::Format::kArrow;
  constexpr std::array<std::string_view, 3> kEndings = {"", ".gz", ".zst"};
  return fmt::format("{}{}", to_string(format),
                     is_text ? kEndings.at(static_cast<std::size_t>(
                                   options.compression.value_or(files::Compression::kNone)))
                             : "");
}

class LakeLoad : public Load, DistributedLoad {
 public:
  LakeLoad(TableFormat& lake, Change& change, LoadSpec spec)
      : lake_(lake), change_(change), table_(change.next), spec_(std::move(spec)) {
    const bool replaces = spec_.rule.remove == Remove::kEverything;
    change.starts_over = table_.version < 0 || spec_.start_over ||
                         (replaces && lake.traits().replace_starts_over && !spec_.refuse_drift);
    const files::WriteOptions options = lake.prepare(spec_, change.starts_over);
    plan_columns();
    plan_partitions();
    drops_all_ = change.starts_over || (replaces && !spec_.max_deletes);
    if (spec_.erase_old_values && table_.version >= 0) plan_erasure();
    const bool takes_rows_as_they_are =
        drops_all_ || table_.parts.empty() || !spec_.rule.one_row_per_key();
    const bool must_pick_rows =
        spec_.rule.one_row_per_key() && !spec_.key.empty() && !spec_.key_is_declared;
    is_direct_ = takes_rows_as_they_are && !must_pick_rows && table_.partitioned_by.empty() &&
                 names_of(spec_.columns) == names_of(table_.columns);
    options_ = options;

    writer_.emplace(*lake.store(), plan_parts(options), change.added);
  }

  const LoadLayout& layout() const override { return layout_; }
  DistributedLoad* distributed() override { return lake_.traits().is_one_file ? nullptr : this; }

  void write(BatchStream& rows, ReadKind read_kind) override {
    if (!goes_directly(read_kind)) return merge().write(rows, read_kind);
    direct_rows_ += write_parts(rows);
  }

  // Whatever is not adopted as a part is dead, and goes with the commit.
  std::string stage(BatchStream& rows) override {
    Receipt receipt{table_.version, is_direct_};
    files::DataFilePlan plan = plan_parts(options_);
    if (!is_direct_)
      plan = {lake_.path(),
              [name = plan.name](std::size_t number) { return "_" + name(number) + ".arrow"; },
              {files::Format::kArrow},
              spec_.columns};
    writer_.emplace(*lake_.store(), plan, receipt.parts);
    while (const Batch batch = rows.next()) {
      if (is_direct_) lake_.check_rows(*batch, table_);
      writer_->write(*batch);
    }
    writer_->finish(false);
    writer_.reset();
    return receipt.text();
  }

  void adopt(const std::string& text, ReadKind read_kind) override {
    const Receipt receipt = Receipt::check(text, lake_, table_.version);
    if (receipt.is_final && goes_directly(read_kind)) {
      change_.added.insert(change_.added.end(), receipt.parts.begin(), receipt.parts.end());
      for (const DataFile& part : receipt.parts) direct_rows_ += part.rows.value();
      return;
    }
    const auto open = [&](const DataFile& part) -> std::shared_ptr<files::TableFile> {
      const files::Format format =
          receipt.is_final ? options_.format.value() : files::Format::kArrow;
      return open_table_file(files::input_of(lake_.store(), part.file), format,
                             files::ReadOptions::ours(format, options_.separator()));
    };
    Prefetch rows(files::read_data_files(receipt.parts, open, spec_.columns));
    write(rows, read_kind);
  }

  RowCounts apply() override {
    const std::int64_t dropped = drops_all_ ? drop_all() : 0;
    const bool rewrites_all = is_widened_ && !table_.parts.empty();
    RowCounts counts;
    if (merge_ || rewrites_all || !is_direct_)
      counts = merge().apply(table_.parts, change_.removed, rewrites_all);
    counts = {counts.read + direct_rows_, counts.inserted + direct_rows_, counts.updated,
              counts.deleted + dropped};
    if (drops_all_)
      check_delete_limit(spec_.max_deletes, dropped - counts.inserted, dropped, lake_.location());
    if (merge_) {
      Prefetch rows(merge_->rows_to_write(table_.partitioned_by));
      write_parts(rows);
    }
    writer_.value().finish(table_.parts.empty() && !lake_.traits().keeps_removed_parts);
    table_.parts.insert(table_.parts.end(), change_.added.begin(), change_.added.end());
    return counts;
  }

 private:
  bool goes_directly(ReadKind read_kind) const {
    return is_direct_ && (read_kind == ReadKind::kNew || spec_.rule.one_row_per_key());
  }

  // Older versions that others can read are given up only when the user asks for it.
  void plan_erasure() {
    if (lake_.traits().keeps_removed_parts ? !spec_.start_over : !drops_all_)
      refuse(
          "{} holds values that are now masked or left out, and its older files would keep them. "
          "Reload it with --full-refresh, which erases its earlier versions.",
          lake_.location());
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
        plan_table([this](const Column& column) { return lake_.stored_type(column.type); },
                   lake_.traits().names, {"", table_.name}, info, spec_);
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
      layout_.creates = fmt::format("{} ({})", lake_.location(), join(definitions));
  }

  void plan_partitions() {
    Names wanted;
    for (const std::string& name : spec_.partition_by) {
      const Column& column =
          table_.columns[column_position(names_of(table_.columns), name, "--partition-by")];
      if (column.type.kind == kBinary || column.type.kind == kFloat || column.type.kind == kJson)
        refuse("--partition-by cannot take column \"{}\", which is {}.", column.name,
               to_string(column.type));
      if (!contains(wanted, column.name)) wanted.push_back(column.name);
    }
    if (wanted.size() == table_.columns.size())
      refuse("--partition-by leaves no column for the files.");
    if (!change_.starts_over && !wanted.empty() && wanted != table_.partitioned_by) {
      refuse(
          "{} is partitioned by {}. Drop --partition-by, or lay the table out anew with "
          "--full-refresh.",
          lake_.location(),
          table_.partitioned_by.empty() ? "nothing" : join(table_.partitioned_by));
    }
    if (change_.starts_over && wanted.empty() && !table_.partitioned_by.empty())
      lake_.store()->context().warn(
          fmt::format("without --partition-by, {} is no longer partitioned by {}.",
                      lake_.location(), join(table_.partitioned_by)));
    if (change_.starts_over) table_.partitioned_by = wanted;
  }

  files::DataFilePlan plan_parts(const files::WriteOptions& options) const {
    if (lake_.traits().is_one_file)
      return {lake_.path(), [](std::size_t) { return ""; }, options, table_.columns, {}, true};
    const std::string start =
        fmt::format("part-{:0{}}{}{}", table_.version + 1, kVersionDigits, kPartMark, random_id());
    return {lake_.path(),
            [start, extension = extension_of(options)](std::size_t number) {
              return fmt::format("{}-{:05}.{}", start, number, extension);
            },
            options, table_.columns, table_.partitioned_by};
  }

  FileMerge& merge() {
    if (!merge_) merge_.emplace(lake_, table_.name, table_.columns, spec_);
    return *merge_;
  }

  std::int64_t write_parts(BatchStream& rows) {
    std::int64_t count = 0;
    while (const Batch batch = rows.next()) {
      lake_.check_rows(*batch, table_);
      writer_.value().write(*batch);
      count += batch->num_rows();
    }
    return count;
  }

  std::int64_t drop_all() {
    std::int64_t rows = 0;
    for (const DataFile& part : table_.parts) {
      rows += part.rows.value_or(0);
      if (part.rows) continue;
      const auto file = lake_.open(part);
      for (const auto stream = file->read({file->columns().at(0)});
           const Batch batch = stream->next();)
        rows += batch->num_rows();
    }
    change_.removed = std::exchange(table_.parts, {});
    return rows;
  }

  TableFormat& lake_;
  Change& change_;
  Snapshot& table_;
  LoadSpec spec_;
  LoadLayout layout_;
  files::WriteOptions options_;
  std::optional<files::DataFileWriter> writer_;
  std::optional<FileMerge> merge_;
  bool drops_all_ = false;
  bool is_widened_ = false;  // Readers expect a column to have one type in every part.
  bool is_direct_ = false;
  std::int64_t direct_rows_ = 0;
};

}  // namespace

std::optional<std::int64_t> part_version(const std::string& path) {
  const std::string name = files::file_name(path);
  const auto mark = name.find(kPartMark);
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

std::unique_ptr<Load> prepare_lake_load(TableFormat& lake, Change& change, const LoadSpec& spec) {
  return std::make_unique<LakeLoad>(lake, change, spec);
}

}  // namespace floodmark::lake
