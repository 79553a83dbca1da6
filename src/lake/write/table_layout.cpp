#include "lake/write/table_layout.h"

#include "sql/write/table_plan.h"

namespace floodmark::lake {
namespace {

void plan_partitions(const TableFormat& format, const LoadSpec& spec, Change& change) {
  Snapshot& table = change.next;
  Names wanted;
  for (const std::string& given : spec.partition_by) {
    const std::string field = format.partition_field(given, table.columns);
    if (!contains(wanted, field)) wanted.push_back(field);
  }
  if (!format.traits().stores_partition_columns && wanted.size() == table.columns.size())
    refuse("--partition-by leaves no column for the files.");
  if (!change.starts_over && !wanted.empty() && wanted != table.partitioned_by) {
    refuse(
        "{} is partitioned by {}. Drop --partition-by, or recreate the table with --full-refresh.",
        format.title(), table.partitioned_by.empty() ? "nothing" : join(table.partitioned_by));
  }
  if (change.starts_over && wanted.empty() && !table.partitioned_by.empty())
    format.context().warn(fmt::format("without --partition-by, {} is no longer partitioned by {}.",
                                      format.title(), join(table.partitioned_by)));
  if (change.starts_over) table.partitioned_by = wanted;
}

}  // namespace

TableLayout plan_layout(const TableFormat& format, const LoadSpec& spec, Change& change) {
  Snapshot& table = change.next;
  std::optional<TableInfo> info;
  if (change.starts_over) {
    table.columns.clear();
    table.required = table.generated = {};
  } else {
    info.emplace();
    for (const auto& [name, type] : table.columns) {
      const bool is_computed = contains(table.generated, name) &&
                               !names_within({name}, names_of(spec.columns), format.traits().names);
      info->columns.push_back({name, type, contains(table.required, name), is_computed});
    }
  }
  const TablePlan plan =
      plan_table([&format](const Column& column) { return format.stored_type(column.type); },
                 format.traits().names, {"", table.name}, info, spec);
  TableLayout result{{.columns = typed(plan.loaded), .changes = plan.changes}, plan.loaded};
  for (const Widening& widening : plan.widened) {
    std::ranges::find(table.columns, widening.column, &Column::name)->type = widening.to;
    result.rewrites_all =
        result.rewrites_all || !format.widens_in_place(widening.from, widening.to);
  }
  table.columns.insert(table.columns.end(), plan.added.begin(), plan.added.end());
  Names definitions;
  for (const auto& [name, type] : table.columns)
    definitions.push_back(enclose(name, '"') + " " + type.native.name);
  if (change.starts_over)
    result.layout.creates = fmt::format("{} ({})", format.title(), join(definitions));
  plan_partitions(format, spec, change);
  return result;
}

}  // namespace floodmark::lake
