#include "formats/data_file.h"

#include "data/cell_text.h"

namespace floodmark::files {
namespace {

// A copy, since not every reader of a batch heeds an offset.
Batch rows_from(const arrow::RecordBatch& batch, std::int64_t first) {
  return unwrap(arrow::ConcatenateRecordBatches({batch.Slice(first)}, arrow::system_memory_pool()));
}

class DataFileRows : public BatchStream {
 public:
  DataFileRows(std::vector<DataFile> parts, OpenDataFile open, Schema columns,
               std::function<void(const DataFile&)> finished)
      : parts_(std::move(parts)),
        open_(std::move(open)),
        columns_(std::move(columns)),
        finished_(std::move(finished)),
        layout_(layout_of(typed(columns_))) {}

  Batch next() override {
    for (; index_ < parts_.size(); ++index_) {
      if (!rows_) begin(parts_[index_]);
      while (const Batch batch = rows_ ? rows_->next() : nullptr) {
        const std::int64_t skipped =
            std::max<std::int64_t>(parts_[index_].skipped_rows - count_, 0);
        count_ += batch->num_rows();
        if (batch->num_rows() > skipped)
          return completed(skipped > 0 ? *rows_from(*batch, skipped) : *batch, parts_[index_]);
      }
      rows_.reset();
      parts_[index_].rows = std::exchange(count_, 0);
      if (finished_) finished_(parts_[index_]);
    }
    return nullptr;
  }

 private:
  void begin(const DataFile& part) {
    file_ = open_(part);
    Schema wanted;
    positions_.clear();
    for (const Column& column : columns_) {
      if (part.partition.contains(column.name) ||
          find_column(file_->columns(), column.name) == nullptr)
        continue;
      positions_[column.name] = static_cast<int>(wanted.size());
      wanted.push_back(column);
    }
    // Some column must be read, to count the rows.
    if (wanted.empty() && !file_->columns().empty()) wanted.push_back(file_->columns()[0]);
    if (!wanted.empty()) rows_ = file_->read(wanted);
  }

  Batch completed(const arrow::RecordBatch& batch, const DataFile& part) const {
    arrow::ArrayDataVector arrays;
    for (const Column& column : columns_) {
      const auto position = positions_.find(column.name);
      const auto constant = part.partition.find(column.name);
      try {
        arrays.push_back(
            position != positions_.end()
                ? batch.column_data(position->second)
                : repeated(column.type,
                           constant != part.partition.end() ? constant->second : std::nullopt,
                           batch.num_rows()));
      } catch (const BadValue& cause) {
        fail(ErrorKind::kData, "the partition of {}: {}", part.file.path,
             bad_value_in(column.name, cause));
      }
    }
    return arrow::RecordBatch::Make(layout_, batch.num_rows(), std::move(arrays));
  }

  std::vector<DataFile> parts_;
  OpenDataFile open_;
  Schema columns_;
  std::function<void(const DataFile&)> finished_;
  std::shared_ptr<arrow::Schema> layout_;
  std::size_t index_ = 0;
  std::int64_t count_ = 0;  // Of the rows of that part so far.
  std::shared_ptr<TableFile> file_;
  std::unique_ptr<BatchStream> rows_;
  std::map<std::string, int> positions_;
};

}  // namespace

Input input_of(const std::shared_ptr<ObjectStore>& store, const FileEntry& file) {
  return {store->url(file.path), [store, file] { return store->open(file); }, store->context()};
}

std::unique_ptr<BatchStream> read_data_files(std::vector<DataFile> parts, OpenDataFile open,
                                             Schema columns,
                                             std::function<void(const DataFile&)> finished) {
  return std::make_unique<DataFileRows>(std::move(parts), std::move(open), std::move(columns),
                                        std::move(finished));
}

}  // namespace floodmark::files
