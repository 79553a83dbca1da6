#include "formats/data_file.h"

#include "data/cell_text.h"

namespace floodmark::files {
namespace {

class DataFileRows : public BatchStream {
 public:
  DataFileRows(std::vector<DataFile> files, OpenDataFile open, Schema columns,
               std::function<void(const DataFile&)> finished, FlawHandler on_flaws)
      : files_(std::move(files)),
        open_(std::move(open)),
        columns_(std::move(columns)),
        finished_(std::move(finished)),
        on_flaws_(std::move(on_flaws)),
        layout_(layout_of(typed(columns_))) {}

  Batch next() override {
    for (; index_ < files_.size(); ++index_) {
      if (!rows_) begin(files_[index_]);
      while (const Batch batch = rows_ ? rows_->next() : nullptr) {
        const std::int64_t skipped =
            std::max<std::int64_t>(files_[index_].skipped_rows - count_, 0);
        count_ += batch->num_rows();
        if (batch->num_rows() <= skipped) continue;
        // The rest is copied, since not every reader of a batch heeds an offset.
        Batch rest = completed(skipped > 0 ? *concatenated({batch->Slice(skipped)}) : *batch,
                               files_[index_]);
        return on_flaws_ ? on_flaws_(rest, flaws_after(skipped)) : rest;
      }
      rows_.reset();
      files_[index_].rows = std::exchange(count_, 0);
      if (finished_) finished_(files_[index_]);
    }
    return nullptr;
  }

 private:
  void begin(const DataFile& file) {
    opened_ = open_(file);
    Schema wanted;
    positions_.clear();
    for (const Column& column : columns_) {
      if (file.partition.contains(column.name) ||
          find_column(opened_->columns(), column.name) == nullptr)
        continue;
      positions_[column.name] = static_cast<int>(wanted.size());
      wanted.push_back(column);
    }
    // Some column must be read, to count the rows.
    if (wanted.empty() && !opened_->columns().empty()) wanted.push_back(opened_->columns()[0]);
    if (wanted.empty()) return;
    std::unique_ptr<FlawedStream> flawed = on_flaws_ ? opened_->read_flawed(wanted) : nullptr;
    flawed_ = flawed.get();
    rows_ = flawed ? std::move(flawed) : opened_->read(wanted);
  }

  Flaws flaws_after(std::int64_t skipped) {
    Flaws rest;
    for (const BadRow& flaw : flawed_ != nullptr ? flawed_->take_flaws() : Flaws{}) {
      if (flaw.row() >= skipped)
        rest.emplace_back(flaw.column(), flaw.row() - skipped, flaw.cause());
    }
    return rest;
  }

  Batch completed(const arrow::RecordBatch& batch, const DataFile& file) const {
    arrow::ArrayDataVector arrays;
    for (const Column& column : columns_) {
      const auto position = positions_.find(column.name);
      const auto constant = file.partition.find(column.name);
      try {
        arrays.push_back(
            position != positions_.end()
                ? batch.column_data(position->second)
                : repeated(column.type,
                           constant != file.partition.end() ? constant->second : std::nullopt,
                           batch.num_rows()));
      } catch (const BadValue& cause) {
        fail(ErrorKind::kData, "the partition of {}: {}", file.entry.path,
             bad_value_in(column.name, cause));
      }
    }
    return arrow::RecordBatch::Make(layout_, batch.num_rows(), std::move(arrays));
  }

  std::vector<DataFile> files_;
  OpenDataFile open_;
  Schema columns_;
  std::function<void(const DataFile&)> finished_;
  FlawHandler on_flaws_;
  std::shared_ptr<arrow::Schema> layout_;
  std::size_t index_ = 0;
  std::int64_t count_ = 0;  // Counts the current file's rows.
  std::shared_ptr<TableFile> opened_;
  std::unique_ptr<BatchStream> rows_;
  FlawedStream* flawed_ = nullptr;  // It is rows_, if that can have flaws.
  std::map<std::string, int> positions_;
};

}  // namespace

Input input_of(const std::shared_ptr<ObjectStore>& store, const FileEntry& file) {
  return {store->url(file.path), [store, file] { return store->open(file); }, store->context()};
}

std::unique_ptr<BatchStream> read_data_files(std::vector<DataFile> files, OpenDataFile open,
                                             Schema columns,
                                             std::function<void(const DataFile&)> finished,
                                             FlawHandler on_flaws) {
  return std::make_unique<DataFileRows>(std::move(files), std::move(open), std::move(columns),
                                        std::move(finished), std::move(on_flaws));
}

}  // namespace floodmark::files
