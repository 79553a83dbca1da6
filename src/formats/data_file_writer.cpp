#include "formats/data_file_writer.h"

#include "data/cell_text.h"
#include "data/sparse_batch.h"

namespace floodmark::files {
namespace {

// Before compression. A keyed strategy rewrites a whole part for one row of it.
constexpr std::int64_t kPartBytes = std::int64_t{256} << 20;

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

void DataFileWriter::begin_part(const std::vector<ColumnView>& views, std::int64_t row) {
  part_ = {.file = {plan_.folder}};
  for (const std::size_t i : partition_positions_) {
    const auto& [name, type] = plan_.columns[i];
    const auto& value = part_.partition[name] = partition_value(views[i], type, row);
    part_.file.path = join_path(part_.file.path,
                                folder_name_of(name) + "=" +
                                    (value ? percent_encode(*value) : std::string(kNullPartition)));
  }
  part_.file.path = join_path(part_.file.path, plan_.name(written_.size()));
  writer_ = RowWriter::create(store_, part_.file.path, stored_, plan_.options);
  statistics_.emplace(plan_.is_one_file ? Schema{} : stored_);
  part_bytes_ = 0;
}

void DataFileWriter::end_part() {
  if (!writer_) return;
  part_.file.size = writer_->finish();
  part_.rows = statistics_.value().rows();
  part_.statistics = statistics_.value().json();
  written_.push_back(part_);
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
                             return part_.partition.at(plan_.columns[i].name) ==
                                    partition_value(views[i], plan_.columns[i].type, start);
                           });
    if (!continues || (part_bytes_ >= kPartBytes && !plan_.is_one_file)) {
      end_part();
      begin_part(views, start);
    }
    const Batch rows = stored->Slice(start, end - start);
    writer_->write(*rows, rows_);
    rows_ += rows->num_rows();
    if (!plan_.is_one_file) statistics_.value().add(*rows);
    part_bytes_ += columnar_bytes(*rows);
  }
}

void DataFileWriter::finish(bool leave_one) {
  if (leave_one && !writer_ && written_.empty() && partition_positions_.empty()) begin_part({}, 0);
  end_part();
}

}  // namespace floodmark::files
