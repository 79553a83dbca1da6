#include "formats/data_file_writer.h"

#include "data/cell_text.h"
#include "data/sparse_batch.h"

namespace floodmark::files {
namespace {

// The first counts uncompressed bytes, since a keyed strategy may rewrite a file to change one row.
constexpr std::int64_t kDataFileBytes = std::int64_t{256} << 20;
constexpr std::int64_t kFilledFileBytes = std::int64_t{128} << 20;
constexpr std::size_t kLongestFolderValue = 64;

std::optional<std::string> partition_value(const ColumnView& view, const Type& type,
                                           std::int64_t row) {
  if (view.is_null(row)) return std::nullopt;
  const std::string text = cell_text(view, type, row);
  return type.kind == kTimestampTz ? replace_all(replace_all(text, " ", "T"), "+00:00", "Z") : text;
}

// A folder whose name begins with a dot would be hidden from readers.
std::string folder_name_of(const std::string& column) {
  return column.starts_with('.') ? "%2E" + percent_encode(column.substr(1))
                                 : percent_encode(column);
}

}  // namespace

DataFileWriter::DataFileWriter(ObjectStore& store, DataFilePlan plan,
                               std::vector<DataFile>& written)
    : store_(store),
      plan_(std::move(plan)),
      written_(written),
      sorter_(static_cast<int>(plan_.partitions.size())) {
  for (int i = 0; i < std::ssize(plan_.columns); ++i) {
    if (!plan_.stores_partition_columns &&
        std::ranges::count(plan_.partitions, i, &PartitionField::source) > 0)
      continue;
    stored_.push_back(plan_.columns[i]);
    if (!plan_.fields.empty()) stored_fields_.push_back(plan_.fields[i]);
    stored_positions_.push_back(i);
  }
}

void DataFileWriter::begin_file(const arrow::RecordBatch* first) {
  file_ = {.entry = {plan_.folder}};
  auto position = static_cast<int>(plan_.columns.size());
  for (const PartitionField& field : plan_.partitions) {
    const auto& [name, type] = field.column;
    const auto& value = file_.partition[name] =
        partition_value(ColumnView(*first->column_data(position++)), type, 0);
    const std::string shown = !value ? std::string(kNullPartition)
                                     : percent_encode(plan_.stores_partition_columns
                                                          ? utf8_prefix(*value, kLongestFolderValue)
                                                          : *value);
    file_.entry.path = join_path(file_.entry.path, folder_name_of(name) + "=" + shown);
  }
  file_.entry.path = join_path(file_.entry.path, plan_.name(written_.size()));
  writer_ = RowWriter::create({store_, file_.entry.path, stored_, plan_.options, stored_fields_});
  // Statistics call the columns what the file does.
  Schema tallied = plan_.is_one_file ? Schema{} : stored_;
  for (std::size_t i = 0; i < stored_fields_.size(); ++i)
    tallied[i].name = stored_fields_[i].names[0];
  statistics_.emplace(tallied);
  file_bytes_ = 0;
}

void DataFileWriter::end_file() {
  if (!writer_) return;
  file_.entry.size = writer_->finish();
  file_.rows = statistics_.value().rows();
  file_.statistics = statistics_.value().json(plan_.statistics);
  written_.push_back(file_);
  writer_.reset();
}

void DataFileWriter::write_partition(const Batch& batch, bool is_first) {
  store_.context().cancel.throw_if_cancelled();
  if (is_first || !writer_ ||
      (plan_.fills_files ? writer_->size() >= kFilledFileBytes
                         : file_bytes_ >= kDataFileBytes && !plan_.is_one_file)) {
    end_file();
    begin_file(batch.get());
  }
  const Batch rows = unwrap(batch->SelectColumns(stored_positions_));
  writer_->write(*rows, rows_);
  rows_ += rows->num_rows();
  if (!plan_.is_one_file) statistics_.value().add(*rows);
  file_bytes_ += columnar_bytes(*rows);
}

void DataFileWriter::write(const Batch& batch) {
  if (batch->num_rows() == 0) return;
  if (plan_.partitions.empty()) return write_partition(batch, false);
  // Batches may differ in the names of their columns and of their lists' elements.
  Schema columns = plan_.columns;
  arrow::ArrayDataVector arrays = batch->column_data();
  for (const auto& [column, source, transform] : plan_.partitions) {
    columns.push_back(column);
    arrays.push_back(transform ? transform(*arrays[source]) : arrays[source]);
  }
  sorter_.add(
      arrow::RecordBatch::Make(layout_of(typed(columns)), batch->num_rows(), std::move(arrays)));
}

void DataFileWriter::finish(bool leave_one) {
  sorter_.finish(std::bind_front(&DataFileWriter::write_partition, this));
  if (leave_one && !writer_ && written_.empty() && plan_.partitions.empty()) begin_file(nullptr);
  end_file();
}

}  // namespace floodmark::files
