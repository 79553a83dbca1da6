#include "scratch/duckdb/connection.h"

#include <unistd.h>

#include "base/failure.h"
#include "scratch/duckdb/divisions.h"
#include "scratch/duckdb/types.h"
#include "sql/write/table_changes.h"
#include "transform/arrow_input.h"
#include "transform/cast.h"

namespace floodmark::duckdb {
namespace {

// Converts a batch from DuckDB to floodmark's Arrow layouts.
Batch with_our_layouts(const WireSchema& columns, const std::shared_ptr<arrow::Schema>& layout,
                       const Batch& batch) {
  arrow::ArrayDataVector arrays = batch->column_data();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Type type = columns[i].carried_type();
    if (type.kind == kUuid || type.kind >= kGeometry) {
      const Column sent{columns[i].name, exported_type(type)};
      arrays[i] = cast(in_layout(batch->column(static_cast<int>(i)), sent), sent.type,
                       {sent.name, type}, 0);
    }
    if (!arrays[i]->type->Equals(*layout->field(static_cast<int>(i))->type()))
      fail_changed_columns();
  }
  return arrow::RecordBatch::Make(layout, batch->num_rows(), std::move(arrays));
}

}  // namespace

DuckConnection::DuckConnection(std::shared_ptr<DuckDatabase> database, const std::string& path,
                               const Context& context, ErrorKind kind)
    : database_(std::move(database)),
      path_(path),
      session_(*database_, context, kind, path.empty() ? "DuckDB" : path),
      dialect_(cell(session_.query("SELECT current_database()").at(0), 0)) {}

const LoadTraits& DuckConnection::traits() const {
  static const LoadTraits traits{
      .read_ahead = kReadFarAhead, .has_second_reader = true, .checks_keys_as_it_goes = false};
  return traits;
}

void DuckConnection::write(const TableName& table, const WireSchema& columns, BatchStream& rows) {
  const auto [catalog, name] = dialect_.locate(table);
  session_.append(catalog, name, layout_of(columns), rows);
}

std::int64_t DuckConnection::execute(const std::string& sql) {
  constexpr std::array<std::string_view, 8> kHarmless = {
      "SELECT ", "INSERT ", "UPDATE ", "DELETE ", "WITH ", "BEGIN", "COMMIT", "ROLLBACK"};
  const std::int64_t rows = session_.execute(sql);
  if (std::ranges::none_of(kHarmless,
                           [&sql](std::string_view start) { return sql.starts_with(start); }))
    note_catalog_change();
  return rows;
}

std::unique_ptr<BatchStream> DuckConnection::read(const std::string& sql,
                                                  const WireSchema& columns) {
  if (!same_columns(duckdb::describe(session_, sql), columns)) fail_changed_columns();
  Names names;
  Names values;
  for (const WireColumn& column : columns) {
    names.push_back(fmt::format("c{}", names.size()));
    values.push_back(exported(names.back(), column));
  }
  return map_batches(session_.read(reshaped(sql, names, values)),
                     std::bind_front(with_our_layouts, columns, layout_of(columns)));
}

Names DuckConnection::small_parts(const TableName& table) {
  const SmallParts parts =
      duckdb::small_parts(session_, dialect_.table(table), inspect(table).value());
  // The default limit makes room for what DuckDB cannot divide, up to half of the machine's memory.
  if (Context more = session_.context();
      parts.largest_vector > 0 && more.memory_limit == Context{}.memory_limit) {
    const std::int64_t most = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE) / 2;
    more.memory_limit = std::max(
        more.memory_limit,
        std::min(more.memory_limit + (database_->huge_bytes += parts.largest_vector), most));
    session_.execute(fmt::format("SET memory_limit = '{}'", memory_setting(more)));
  }
  return parts.conditions;
}

Names DuckConnection::sorted_ranges(const TableName& table, const Column& key) {
  if (key.type.kind != kInteger) return {};
  return duckdb::sorted_ranges(session_, dialect_.table(table), dialect_.quote(key.name));
}

// DuckDB renames no column of a table that has an index, or had one when the transaction began.
void DuckConnection::rename_column(const TableName& table, const std::string& from,
                                   const std::string& to) {
  auto definition = definition_to_rebuild(table);
  if (!definition || std::ranges::none_of(definition->dependents, [](const std::string& sql) {
        return sql.starts_with("CREATE");
      }))
    return SqlConnection::rename_column(table, from, to);
  definition->create = with_column_name(definition->create, from, dialect_.quote(to));
  for (std::string& sql : definition->dependents)
    sql = with_column_name(sql, from, dialect_.quote(to));
  rebuild(*this, table, *std::move(definition), {}, {{from, to}});
}

std::string DuckConnection::ensure_identity(const TableName& table) {
  if (knows_catalog() && !catalog().identity(table).empty()) return catalog().identity(table);
  std::string identity = duckdb::ensure_identity(session_, dialect_, table);
  note_catalog_change();
  return identity;
}

void DuckConnection::ensure_schema(const std::string& schema) {
  execute(fmt::format("CREATE SCHEMA IF NOT EXISTS {}.{}",
                      dialect_.quote(dialect_.locate({schema, ""}).first), dialect_.quote(schema)));
}

void DuckConnection::begin_snapshot(const TableName* table, const std::string& select,
                                    Completeness completeness) {
  SqlConnection::begin_snapshot(table, select, completeness);
  in_snapshot_ = true;
}

void DuckConnection::end_snapshot() {
  SqlConnection::end_snapshot();
  in_snapshot_ = false;
}

void DuckConnection::commit() {
  // COMMIT of an aborted transaction rolls back and reports success; any other statement fails.
  execute("SELECT 1");
  execute("COMMIT");
  // Count the change again, since only now can other connections see it.
  if (std::exchange(changed_catalog_, false)) ++database_->catalog_version;
}

const Catalog& DuckConnection::catalog() {
  if (!knows_catalog()) {
    const std::int64_t version = database_->catalog_version;
    catalog_.emplace(session_);
    catalog_version_ = in_snapshot_ ? kNoVersion : version;  // A snapshot may show an older one.
  }
  return catalog_.value();
}

void DuckConnection::note_catalog_change() {
  changed_catalog_ = true;
  ++database_->catalog_version;
}

std::unique_ptr<SqlConnection> open_scratch(const Context& context, ErrorKind kind) {
  return std::make_unique<DuckConnection>(open_in_memory(context, kind), "", context, kind);
}

}  // namespace floodmark::duckdb
