#include "formats/data_file_writer.h"

#include "data/cell_text.h"
#include "data/sparse_batch.h"

namespace floodmark::files {
namespace {

// The limit counts uncompressed bytes. A keyed strategy rewrites a whole file to change one row.
constexpr std::int64_t kDataFileBytes = std::int64_t{256} << 20;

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
    : store_(store), plan_(std::move(plan)), written_(written) {
  for (const std::string& name : plan_.partitioned_by)
    partition_positions_.push_back(find_column(plan_.columns, name) - plan_.columns.data());
  for (std::size_t i = 0; i < plan_.columns.size(); ++i) {
    if (contains(plan_.partitioned_by, plan_.columns[i].name)) continue;
    stored_.push_back(plan_.columns[i]);
    stored_positions_.push_back(static_cast<int>(i));
  }
}

void DataFileWriter::begin_file(const std::vector<ColumnView>& views, std::int64_t row) {
  file_ = {.entry = {plan_.folder}};
  for (const std::size_t i : partition_positions_) {
    const auto& [name, type] = plan_.columns[i];
    const auto& value = file_.partition[name] = partition_value(views[i], type, row);
    file_.entry.path = join_path(
        file_.entry.path, folder_name_of(name) + "=" +
                              (value ? percent_encode(*value) : std::string(kNullPartition)));
  }
  file_.entry.path = join_path(file_.entry.path, plan_.name(written_.size()));
  writer_ = RowWriter::create({store_, file_.entry.path, stored_, plan_.options});
  statistics_.emplace(plan_.is_one_file ? Schema{} : stored_);
  file_bytes_ = 0;
}

void DataFileWriter::end_file() {
  if (!writer_) return;
  file_.entry.size = writer_->finish();
  file_.rows = statistics_.value().rows();
  file_.statistics = statistics_.value().json();
  written_.push_back(file_);
  writer_.reset();
}

void DataFileWriter::write(const arrow::RecordBatch& batch) {
  const std::vector<ColumnView> views = views_of(batch);
  const auto stored = unwrap(batch.SelectColumns(stored_positions_));
  for (std::int64_t start = 0, end = 0; start < batch.num_rows(); start = end) {
    const auto same_partition = [&](std::size_t i) {
      return views[i].identical(start, views[i], end);
    };
    while (end < batch.num_rows() && std::ranges::all_of(partition_positions_, same_partition))
      ++end;
    const bool continues = writer_ && std::ranges::all_of(partition_positions_, [&](std::size_t i) {
                             return file_.partition.at(plan_.columns[i].name) ==
                                    partition_value(views[i], plan_.columns[i].type, start);
                           });
    if (!continues || (file_bytes_ >= kDataFileBytes && !plan_.is_one_file)) {
      end_file();
      begin_file(views, start);
    }
    const Batch rows = stored->Slice(start, end - start);
    writer_->write(*rows, rows_);
    rows_ += rows->num_rows();
    if (!plan_.is_one_file) statistics_.value().add(*rows);
    file_bytes_ += columnar_bytes(*rows);
  }
}

void DataFileWriter::finish(bool leave_one) {
  if (leave_one && !writer_ && written_.empty() && partition_positions_.empty()) begin_file({}, 0);
  end_file();
}

}  // namespace floodmark::files
