#include "connectors/clickhouse/arrow_insert.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>

#include "base/failure.h"
#include "connectors/clickhouse/types.h"
#include "contract/load.h"
#include "data/cell_text.h"
#include "data/time_text.h"
#include "transform/cast.h"

namespace floodmark::clickhouse {
namespace {

// Each request creates a MergeTree part, and many small parts are slow to merge.
constexpr std::int64_t kRequestBytes = std::int64_t{16} << 20;
constexpr std::int64_t kFirstDay = -25'567;  // 1900-01-01
constexpr std::int64_t kLastDay = 120'529;   // 2299-12-31

// A change that deletes its row, or that lacks a value which the table has, holds NULLs that mean
// nothing.
bool has_gaps(const arrow::RecordBatch& batch, const WireSchema& columns, std::int64_t row) {
  const BadRow::Cells cells = cells_of(columns, views_of(batch), row);
  const auto is = [&cells](std::string_view name, std::string_view text) {
    const auto found = cells.find(std::string(name));
    return found != cells.end() && found->second == text;
  };
  return is(kDeletedColumn, "true") || is(kSoftDeleteColumn, "true") ||
         is("_cdc_operation", "delete") || is("_cdc_operation", "truncate") ||
         cells.contains(std::string(kUnsentColumn));
}

void check_time(const ColumnView& cells, const Type& type, std::int64_t row) {
  const std::int64_t ticks = cells.integer(row);
  const std::int64_t day =
      type.kind == kDate ? ticks : Instant::from_ticks(ticks, ticks_per_second(type)).day();
  if (day < kFirstDay || day > kLastDay || std::abs(ticks) == kInfiniteTime)
    throw BadValue(cell_text(cells, type, row),
                   "is outside the years 1900 to 2299, which ClickHouse can hold");
}

void check_times(const ColumnView& cells, const Type& type, std::int64_t row) {
  if (cells.is_null(row)) return;
  if (type.is_dated()) check_time(cells, type, row);
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    for (const std::int64_t at :
         type.kind == kStruct ? std::views::iota(row, row + 1) : cells.elements(row))
      check_times(cells.child(i), type.children[i].type, at);
  }
}

void check_cells(const arrow::RecordBatch& batch, const WireSchema& columns, std::size_t index,
                 const Type& stored, std::int64_t first_row) {
  const arrow::ArrayData& values = *batch.column_data(static_cast<int>(index));
  const WireColumn& column = columns[index];
  const bool has_times = has_part(column.type, &Type::is_dated);
  const bool takes_null = is_nullable(stored);
  if (!has_times && (takes_null || values.GetNullCount() == 0)) return;
  const ColumnView cells(values);
  for (std::int64_t row = 0; row < values.length; ++row) {
    try {
      if (has_times) check_times(cells, column.type, row);
      if (cells.is_null(row) && !takes_null &&
          !(stored.is_nested() && has_gaps(batch, columns, row)))
        throw BadValue("NULL cannot be stored in its " + stored.native.name +
                       (stored.is_nested() ? " (--full-refresh would make it JSON)" : ""));
    } catch (const BadValue& cause) {
      throw BadRow(column.name, first_row + row, cause, cells_of(columns, views_of(batch), row));
    }
  }
}

// The server reads UUIDs from their text.
Type sent_type(Type type) {
  for (Column& child : type.children) child.type = sent_type(child.type);
  if (type.kind == kUuid) type.kind = kText;
  return type;
}

// Whether the server's cast from the sent type could change a value.
bool may_change(const Type& sent, const Type& stored) {
  for (std::size_t i = 0; i < sent.children.size(); ++i) {
    if (may_change(sent.children[i].type, stored.children[i].type)) return true;
  }
  const std::string kept = inner_name(stored);
  return !sent.is_nested() && arrow_name(sent) != kept && stored.kind != kUuid &&
         !kept.starts_with("Decimal");
}

std::string statement_for(const TableName& table, const Schema& stored, const WireSchema& columns) {
  Names structure;
  Names values;
  Names checks;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string sent = arrow_name(columns[i].type);
    const std::string kept = inner_name(stored[i].type);
    const std::string name = fmt::format("c{}", i);
    structure.push_back(
        fmt::format("{} {}", name, is_nullable(stored[i].type) ? "Nullable(" + sent + ")" : sent));
    const bool is_nested = stored[i].type.kind == kJson && !kept.starts_with("JSON");
    values.push_back(fmt::format("{}({}, {})", is_nested ? "JSONExtract" : "CAST", name,
                                 text(stored[i].type.native.name)));
    if (!may_change(columns[i].type, stored[i].type)) continue;
    const std::string back =
        is_nested ? fmt::format("toJSONString({}) = JSONExtractRaw({})", values.back(), name)
        : stored[i].type.is_nested()
            ? fmt::format("toString(CAST({}, {})) = toString({})", values.back(), text(sent), name)
        : kept.starts_with("FixedString")
            ? fmt::format("length({}) = {}", name, type_arguments(kept).at(0))
            : fmt::format("CAST({}, {}) = {}", values.back(), text("Nullable(" + sent + ")"), name);
    checks.push_back(
        fmt::format("NOT throwIf(NOT ifNull({}, 1), {})", back,
                    text(fmt::format("column \"{}\" has a value that its type, {}, would change",
                                     columns[i].name, kept))));
  }
  return fmt::format("INSERT INTO {} ({}) SELECT {} FROM input({}){} FORMAT ArrowStream",
                     dialect().table(table), dialect().quote_all(names_of(stored)), join(values),
                     text(join(structure)), where(all_of(checks)));
}

}  // namespace

Type arriving_type(const Type& read, const Type& stored) {
  if (stored.kind == kText && (read.kind == kBinary || read.kind == kGeometry))
    return Type::of(kBinary);
  Type type{stored.kind == kJson || stored.kind == kOther ? kText : stored.kind, stored.size,
            stored.scale};
  type.labels = stored.labels;
  type.required = stored.required;
  for (const auto& [name, child] : stored.children)
    type.children.push_back({name, arriving_type(child, child)});
  return type;
}

void insert_arrow(Session& session, const TableName& table, const Schema& stored,
                  const WireSchema& columns, BatchStream& rows) {
  const std::string statement = statement_for(table, stored, columns);
  WireSchema sent;
  for (const WireColumn& column : columns)
    sent.push_back({fmt::format("c{}", sent.size()), sent_type(column.type)});
  const auto layout = layout_of(sent);
  std::int64_t written = 0;
  for (Batch batch = rows.next(); batch;) {
    const auto sink = unwrap(arrow::io::BufferOutputStream::Create());
    const auto writer = unwrap(arrow::ipc::MakeStreamWriter(sink, layout));
    for (; batch && unwrap(sink->Tell()) < kRequestBytes; batch = rows.next()) {
      arrow::ArrayDataVector arrays = batch->column_data();
      for (std::size_t i = 0; i < arrays.size(); ++i) {
        check_cells(*batch, columns, i, stored[i].type, written);
        arrays[i] = cast(arrays[i], columns[i].type, {columns[i].name, sent[i].type}, written);
      }
      check(writer->WriteRecordBatch(
          *arrow::RecordBatch::Make(layout, batch->num_rows(), std::move(arrays))));
      written += batch->num_rows();
    }
    check(writer->Close());
    session.execute(statement, unwrap(sink->Finish())->ToString());
  }
}

}  // namespace floodmark::clickhouse
