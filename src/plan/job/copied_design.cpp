#include "plan/job/copied_design.h"

#include "base/failure.h"

namespace floodmark {
namespace {

// A constraint may spell a column in other letter case than its table does.
std::string loaded_name(const std::string& column, const RunLog& log) {
  std::string found;
  for (const auto& [held, origin] : log.origins) {
    if (origin == column) return held;
    if (equal_ignoring_case(origin, column)) found = held;
  }
  return log.column_ids.contains(column) ? "" : found;
}

}  // namespace

Names loaded_names(const Names& columns, const RunLog& log) {
  Names names;
  for (const std::string& column : columns) {
    const std::string& name = names.emplace_back(loaded_name(column, log));
    if (name.empty() || log.masks.contains(name)) return {};
  }
  return names;
}

TableDesign as_loaded(TableDesign design, const RunLog& log) {
  const auto is_lost = [&](Names& columns, std::string_view kind, const std::string& name) {
    columns = loaded_names(columns, log);
    if (columns.empty() && !kind.empty())
      design.left_out.push_back(
          fmt::format("{} {} (a column of it is masked or not loaded)", kind, name));
    return columns.empty();
  };
  for (ColumnDesign column : std::exchange(design.columns, {})) {
    column.name = loaded_name(column.name, log);
    if (column.name.empty()) continue;
    if (!log.masks.contains(column.name)) {
      design.columns.push_back(std::move(column));
    } else if (column.not_null || column.default_value || column.counter ||
               !column.comment.empty()) {
      design.left_out.push_back(
          fmt::format("all but the name of column \"{}\" (it is masked)", column.name));
    }
  }
  for (IndexDesign index : std::exchange(design.indexes, {})) {
    index.descending = loaded_names(index.descending, log);
    if (!is_lost(index.columns, index.kind == IndexDesign::Kind::kPrimaryKey ? "" : "index",
                 index.name))
      design.indexes.push_back(std::move(index));
  }
  for (ForeignKeyDesign key : std::exchange(design.foreign_keys, {})) {
    if (!is_lost(key.columns, "foreign key", key.name))
      design.foreign_keys.push_back(std::move(key));
  }
  return design;
}

void add_design(const Job& job, Source& source, const TableState& target, const Context& context,
                Plan& plan) {
  if (!job.request.copy_schema) return;
  if (!target.capabilities.copies_schema)
    refuse("--copy-schema needs PostgreSQL, MySQL, SQLite or DuckDB as the destination. Drop it.");
  if (target.columns && !job.request.full_refresh) {
    if (plan.log.schema_copy == SchemaCopy::kNone)
      context.warn(fmt::format("table {} exists, so --copy-schema leaves it as it is.",
                               to_string(target.name)));
    return;
  }
  const std::optional<TableDesign> design = source.design();
  if (!design || design->engine.empty())
    refuse("--copy-schema needs a table of PostgreSQL, MySQL or SQLite as the source. Drop it.");
  for (ColumnDesign& column : plan.spec.design.emplace(as_loaded(*design, plan.log)).columns)
    column.type = find_column(plan.spec.columns, column.name)->type;
}

}  // namespace floodmark
