#include "connectors/files/file_source.h"

#include "connectors/files/folder.h"
#include "data/cell_text.h"
#include "formats/inference.h"
#include "lake/data_files_source.h"
#include "ledger/listing.h"

namespace floodmark::files {
namespace {

class ListedSource : public lake::DataFilesSource, public ListedFiles {
 public:
  ListedSource(FileSet set, std::vector<DataFile> all, std::string location)
      : DataFilesSource(set.store->context(), std::move(location), {"", stem_of(set.address.path)}),
        set_(std::move(set)),
        all_(std::move(all)),
        files_(all_) {
    info_.numbers_repeats = true;
  }

  ListedFiles* listed_files() override { return this; }
  const FileSet& set() const override { return set_; }
  const std::vector<DataFile>& listed() const override { return all_; }
  bool is_exhausted() const override { return files_.empty(); }
  const std::map<std::string, std::int64_t>& counted_rows() const override { return counted_rows_; }

  void choose(std::vector<DataFile> files) override {
    const auto is_same = [](const DataFile& a, const DataFile& b) {
      return a.entry == b.entry && a.skipped_rows == b.skipped_rows;
    };
    if (std::ranges::equal(files, files_, is_same)) return;
    files_ = std::move(files);
    forget_columns();
    forget_rows();
  }

 protected:
  std::size_t file_count() const override { return files_.size(); }
  virtual void forget_columns() {}

  FileSet set_;
  std::vector<DataFile> all_;
  std::vector<DataFile> files_;
  std::map<std::string, std::int64_t> counted_rows_;
};

class FileSource : public ListedSource {
 public:
  explicit FileSource(const FileSet& set)
      : ListedSource(set, find_data_files(set), identity_of(set, set.address.path)) {
    rejects_bad_rows_ = set.rejects_bad_rows;
  }

  const Schema& columns() const override {
    if (columns_.empty()) columns_ = united_columns();
    return columns_;
  }

  bool includes(const std::string& url) const override {
    return std::ranges::any_of(
        all_, [&](const DataFile& file) { return set_.store->url(file.entry.path) == url; });
  }

  bool is_exhausted() const override {
    return std::ranges::all_of(
        files_, [this](const DataFile& file) { return open(file)->columns().empty(); });
  }

  // As text, 100 is below 95, so rows would be skipped.
  Cursor cursor(const std::string& expression) override {
    const Column* column = find_column(columns(), expression);
    for (const DataFile& file : files_) {
      if (column == nullptr || !column->type.inferred) break;
      if (const std::string why = open(file)->why_text(expression); !why.empty())
        refuse(
            "the cursor would be compared as text, since in {0}, column \"{1}\", {2}. If it is "
            "text, say so with --columns '{1}:text'.",
            set_.store->url(file.entry.path), expression, why);
    }
    return DataFilesSource::cursor(expression);
  }

 private:
  void forget_columns() override { columns_.clear(); }

  Format format(const DataFile& file) const {
    if (const auto known = set_.options.format ? set_.options.format : format_of(file.entry.path))
      return *known;
    refuse(
        "the name of {} tells no format that floodmark reads. Name one after a #, as in #csv, or "
        "narrow the path with a pattern.",
        set_.store->url(file.entry.path));
  }

  std::shared_ptr<TableFile> open(const DataFile& file) const {
    std::shared_ptr<TableFile>& opened = opened_[file.entry.path];
    if (!opened)
      opened = open_table_file(input_of(set_.store, file.entry), format(file), set_.options);
    return opened;
  }

  void add_partitions(Schema& columns) const {
    std::map<std::string, Evidence> found;
    for (const DataFile& file : files_) {
      for (const auto& [name, value] : file.partition) {
        Evidence& evidence = found[name];
        if (value) evidence.add(*value, [] { return 1; });
        if (value == "") evidence.add("text", [] { return 1; });
      }
    }
    for (const auto& [name, evidence] : found) {
      const CellParser parser = evidence.infer({}, {}, '.');
      // 1.1 and 1.10 are two folders, and must stay two values.
      const auto prints_back = [&](const DataFile& file) {
        const auto value = file.partition.find(name);
        return value == file.partition.end() || !value->second ||
               canonical_text(parser.type, *value->second) == value->second;
      };
      const bool is_plain =
          parser.point == 0 && !parser.order &&
          (parser.type.kind != kDecimal || std::ranges::all_of(files_, prints_back));
      if (find_column(columns, name) == nullptr)
        columns.push_back({name, is_plain ? parser.type : Type::of(kText)});
    }
  }

  Schema united_columns() const {
    Schema columns;
    Names text_columns;
    for (const auto& [name, type] : set_.types) {
      if (type.kind == kText) text_columns.push_back(name);
    }
    DecimalMarks marks;
    for (const DataFile& file : files_) marks.merge(open(file)->decimal_marks(text_columns));
    for (const DataFile& file : files_) {
      open(file)->use_decimal_marks(marks);
      const bool is_json = format(file) == Format::kJson || format(file) == Format::kJsonLines;
      for (const Column& column : open(file)->columns()) {
        const auto known = std::ranges::find(columns, column.name, &Column::name);
        if (known == columns.end()) {
          columns.push_back(column);
        } else {
          known->type = unite(known->type, column.type, is_json ? kJson : kText);
        }
      }
    }
    if (columns.empty())
      fail(ErrorKind::kSource, "{} is empty: it has no rows, and names no columns.",
           info_.location);
    add_partitions(columns);
    for (const auto& [name, type] : set_.types) {
      const auto alike = [&name](const Column& column) {
        return equal_ignoring_case(column.name, name);
      };
      auto column = std::ranges::find(columns, name, &Column::name);
      if (column == columns.end()) column = std::ranges::find_if(columns, alike);
      // A file with types of its own could only fail on a value that does not convert.
      const bool converts_later =
          rejects_bad_rows_ && !files_.empty() && is_columnar(format(files_[0]));
      if (column != columns.end() && !converts_later) column->type = type;
    }
    return columns;
  }

  std::unique_ptr<BatchStream> read_files(const Schema& wanted, FlawHandler on_flaws) override {
    std::vector<DataFile> files = files_;
    // A column that is in the file wins over a folder's name.
    for (DataFile& file : files)
      std::erase_if(file.partition, [&](const auto& constant) {
        return find_column(open(file)->columns(), constant.first) != nullptr;
      });
    return read_data_files(
        std::move(files), [this](const DataFile& file) { return open(file); }, wanted,
        [this](const DataFile& file) {
          check_is_unchanged(*set_.store, file.entry);
          counted_rows_[file.entry.path] = file.rows.value();
        },
        std::move(on_flaws));
  }

  // A text file is scanned only when its columns are needed, which a loaded file's never are.
  mutable std::map<std::string, std::shared_ptr<TableFile>> opened_;
  mutable Schema columns_;
};

class FolderSource : public ListedSource {
 public:
  FolderSource(FileSet set, std::shared_ptr<lake::TableFormat> folder, lake::Snapshot table)
      : ListedSource(std::move(set), std::move(table.files), folder->location()),
        folder_(std::move(folder)),
        columns_(std::move(table.columns)) {}

  const Schema& columns() const override { return columns_; }

 private:
  std::unique_ptr<BatchStream> read_files(const Schema& wanted, FlawHandler /*on_flaws*/) override {
    return read_data_files(
        files_, std::bind_front(&lake::TableFormat::open, folder_), wanted,
        [this](const DataFile& file) { counted_rows_[file.entry.path] = file.rows.value(); });
  }

  std::shared_ptr<lake::TableFormat> folder_;
  Schema columns_;
};

}  // namespace

std::unique_ptr<Source> open_file_source(const FileSet& set) {
  return std::make_unique<FileSource>(set);
}

std::unique_ptr<Source> open_folder_source(FileSet set) {
  auto folder = open_folder(set.store, set.address.path, {});
  lake::Snapshot table = folder->load(Access::kRead);
  if (table.version < 0) fail(ErrorKind::kSource, "there is no table at {}.", folder->location());
  set.is_table = true;
  return std::make_unique<FolderSource>(std::move(set), std::move(folder), std::move(table));
}

}  // namespace floodmark::files
