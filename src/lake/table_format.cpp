#include "lake/table_format.h"

#include "transform/conversion.h"

namespace floodmark::lake {

std::string TableFormat::partition_field(const std::string& given, const Schema& columns) const {
  if (given.ends_with(')') && find_column(columns, given) == nullptr)
    refuse(
        "--partition-by takes a transform such as {} only for Iceberg. Make it a column with "
        "--select.",
        given);
  return partition_column(given, columns).name;
}

files::DataFilePlan TableFormat::plan_files(const Change& change) {
  files::DataFilePlan plan{
      .folder = path_, .columns = change.next.columns, .is_one_file = traits_.is_one_file};
  for (const std::string& name : change.next.partitioned_by) {
    const Column* column = find_column(plan.columns, name);
    plan.partitions.push_back({*column, static_cast<int>(column - plan.columns.data())});
  }
  return plan;
}

bool is_needed(const std::set<std::string>& names, const std::string& path) {
  const std::string name = files::file_name(path);
  return names.contains(
      name.starts_with('.') && name.ends_with(".crc") ? name.substr(1, name.size() - 5) : name);
}

Conflict::Conflict(const TableFormat& table)
    : Error(ErrorKind::kBusy,
            fmt::format("another writer changed {} during the run.", table.title()),
            Persistence::kTransient) {}

const Column& partition_column(const std::string& name, const Schema& columns) {
  const Column& column = columns[column_position(names_of(columns), name, "--partition-by")];
  if (column.type.kind == kBinary || column.type.kind == kFloat || column.type.kind == kJson ||
      column.type.kind >= kGeometry)
    refuse("--partition-by cannot take column \"{}\", which is {}.", column.name,
           to_string(column.type));
  return column;
}

void check_required(const arrow::RecordBatch& batch, const Snapshot& table,
                    const std::string& title) {
  for (int i = 0; i < batch.num_columns(); ++i) {
    if (batch.column_data(i)->GetNullCount() > 0 && contains(table.required, table.columns[i].name))
      fail(ErrorKind::kData, "column \"{}\" of {} takes no NULL, and a row has one. Fill it in.",
           table.columns[i].name, title);
  }
}

std::int64_t now_in_milliseconds() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace floodmark::lake
