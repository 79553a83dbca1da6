#include "connectors/files/file_source.h"

#include "data/cell_text.h"
#include "formats/inference.h"
#include "ledger/listing.h"

namespace floodmark::files {
namespace {

class FileSource : public ListedSource {
 public:
  explicit FileSource(const FileSet& set)
      : ListedSource(set, find_parts(set), identity_of(set, set.address.path)) {}

  const Schema& columns() const override {
    if (columns_.empty()) columns_ = united_columns();
    return columns_;
  }

  bool includes(const std::string& url) const override {
    return std::ranges::any_of(
        all_, [&](const DataFile& part) { return set_.store->url(part.file.path) == url; });
  }

  bool is_exhausted() const override {
    return std::ranges::all_of(
        parts_, [this](const DataFile& part) { return open(part)->columns().empty(); });
  }

  // As text, 100 is below 95, and rows would be passed over.
  Cursor cursor(const std::string& expression) override {
    const Column* column = find_column(columns(), expression);
    for (const DataFile& part : parts_) {
      if (column == nullptr || !column->type.inferred) break;
      if (const std::string why = open(part)->why_text(expression); !why.empty())
        refuse(
            "the cursor would be compared as text, since in {0}, column \"{1}\", {2}. If it is "
            "text, "
            "say so with --columns '{1}:text'.",
            set_.store->url(part.file.path), expression, why);
    }
    return DataFilesSource::cursor(expression);
  }

 private:
  void forget_columns() override { columns_.clear(); }

  Format format(const DataFile& part) const {
    if (const auto known = set_.options.format ? set_.options.format : format_of(part.file.path))
      return *known;
    refuse(
        "the name of {} tells no format that floodmark reads. Name one after a #, as in #csv, or "
        "narrow the path with a pattern.",
        set_.store->url(part.file.path));
  }

  std::shared_ptr<TableFile> open(const DataFile& part) const {
    std::shared_ptr<TableFile>& file = opened_[part.file.path];
    if (!file) file = open_table_file(input_of(set_.store, part.file), format(part), set_.options);
    return file;
  }

  void add_partitions(Schema& columns) const {
    std::map<std::string, Evidence> found;
    for (const DataFile& part : parts_) {
      for (const auto& [name, value] : part.partition) {
        Evidence& evidence = found[name];
        if (value) evidence.add(*value, [] { return 1; });
        if (value == "") evidence.add("text", [] { return 1; });
      }
    }
    for (const auto& [name, evidence] : found) {
      const Spelling spelling = evidence.judge({}, {}, '.');
      // 1.1 and 1.10 are two folders, and must stay two values.
      const auto prints_back = [&](const DataFile& part) {
        const auto value = part.partition.find(name);
        return value == part.partition.end() || !value->second ||
               canonical_text(spelling.type, *value->second) == value->second;
      };
      const bool is_plain =
          spelling.point == 0 && !spelling.order &&
          (spelling.type.kind != kDecimal || std::ranges::all_of(parts_, prints_back));
      if (find_column(columns, name) == nullptr)
        columns.push_back({name, is_plain ? spelling.type : Type::of(kText)});
    }
  }

  Schema united_columns() const {
    Schema columns;
    Names text_columns;
    for (const auto& [name, type] : set_.types) {
      if (type.kind == kText) text_columns.push_back(name);
    }
    DecimalMarks marks;
    for (const DataFile& part : parts_) marks.merge(open(part)->decimal_marks(text_columns));
    for (const DataFile& part : parts_) {
      open(part)->use_decimal_marks(marks);
      const bool is_json = format(part) == Format::kJson || format(part) == Format::kJsonLines;
      for (const Column& column : open(part)->columns()) {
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
      if (column != columns.end()) column->type = type;
    }
    return columns;
  }

  std::unique_ptr<BatchStream> read_files(const Schema& wanted) override {
    std::vector<DataFile> parts = parts_;
    // A column that is in the file wins over a folder's name.
    for (DataFile& part : parts)
      std::erase_if(part.partition, [&](const auto& constant) {
        return find_column(open(part)->columns(), constant.first) != nullptr;
      });
    return read_data_files(
        std::move(parts), [this](const DataFile& part) { return open(part); }, wanted,
        [this](const DataFile& part) {
          check_is_unchanged(*set_.store, part.file);
          counted_rows_[part.file.path] = part.rows.value();
        });
  }

  // A text file is surveyed only when its columns are asked for, which a loaded one's never are.
  mutable std::map<std::string, std::shared_ptr<TableFile>> opened_;
  mutable Schema columns_;
};

}  // namespace

ListedSource::ListedSource(FileSet set, std::vector<DataFile> all, std::string location)
    : DataFilesSource(set.store->context(), std::move(location), stem_of(set.address.path)),
      set_(std::move(set)),
      all_(std::move(all)),
      parts_(all_) {}

void ListedSource::choose(std::vector<DataFile> parts) {
  const auto is_same = [](const DataFile& a, const DataFile& b) {
    return a.file == b.file && a.skipped_rows == b.skipped_rows;
  };
  if (std::ranges::equal(parts, parts_, is_same)) return;
  parts_ = std::move(parts);
  forget_columns();
  forget_rows();
}

std::unique_ptr<Source> open_file_source(const FileSet& set) {
  return std::make_unique<FileSource>(set);
}

}  // namespace floodmark::files
