#include "scratch/scratch_table.h"

#include "base/failure.h"
#include "scratch/duckdb/connection.h"
#include "sql/read/sql_source.h"
#include "sql/write/table_changes.h"

namespace floodmark::lake {

ScratchTable::ScratchTable(const Context& context, ErrorKind kind, const std::string& name,
                           const Schema& columns)
    : owned_(duckdb::open_scratch(context, kind)), connection_(owned_.get()), name_{"main", name} {
  const WriteDialect& dialect = connection_->dialect();
  for (const Column& column : columns)
    columns_.push_back({column.name, dialect.stored_type(column.type)});
  connection_->execute(fmt::format("CREATE TABLE {} ({})", dialect.table(name_),
                                   column_definitions(dialect, columns_, {})));
}

void ScratchTable::add_reading(const Column& column, BatchStream& rows) {
  const WriteDialect& dialect = connection_->dialect();
  const TableName table{"main", fmt::format("_floodmark_reading_{}", readings_.size())};
  const Schema stored = {{"reading", dialect.stored_type(column.type)}};
  connection_->execute(fmt::format("CREATE TABLE {} ({})", dialect.table(table),
                                   column_definitions(dialect, stored, {})));
  connection_->write(table, typed(stored), rows);
  readings_[key_of(column)] = table;
}

std::string ScratchTable::select_reading(const Column& column) const {
  const WriteDialect& dialect = connection_->dialect();
  return fmt::format(
      "(SELECT reading FROM {} AS _floodmark_reading WHERE _floodmark_reading.rowid = {})",
      dialect.table(readings_.at(key_of(column))), dialect.row_id(dialect.table(name_), columns_));
}

std::unique_ptr<Source> ScratchTable::to_source() {
  return open_sql_source(std::move(owned_), {.table = name_});
}

}  // namespace floodmark::lake
