#include "connectors/clickhouse/arrow_insert.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>

#include "base/failure.h"
#include "connectors/clickhouse/types.h"
#include "data/cell_text.h"
#include "data/time_text.h"
#include "transform/cast.h"

namespace floodmark::clickhouse {
namespace {

// Each request creates a MergeTree part, and many small parts are slow to merge.
constexpr std::int64_t kRequestBytes = std::int64_t{16} << 20;
constexpr std::int64_t kFirstDay = -25'567;  // 1900-01-01
constexpr std::int64_t kLastDay = 120'529;   // 2299-12-31

void check_cells(const arrow::RecordBatch& batch, const WireSchema& columns, std::size_t index,
                 const Type& stored, std::int64_t first_row) {
  const arrow::ArrayData& values = *batch.column_data(static_cast<int>(index));
  const WireColumn& column = columns[index];
  const auto reject = [&](std::int64_t row, const BadValue& cause) {
    throw BadRow(column.name, first_row + row, cause, cells_of(columns, views_of(batch), row));
  };
  const Type& type = column.type;
  const bool is_time = type.kind == kDate || type.is_timestamp();
  const bool takes_null = is_nullable(stored);
  if (!is_time && (takes_null || values.GetNullCount() == 0)) return;
  const ColumnView cells(values);
  for (std::int64_t row = 0; row < values.length; ++row) {
    if (cells.is_null(row)) {
      if (!takes_null) reject(row, BadValue("NULL cannot be stored in its " + stored.native.name));
    } else if (is_time) {
      const std::int64_t ticks = cells.integer(row);
      const std::int64_t day =
          type.kind == kDate ? ticks : Instant::from_ticks(ticks, ticks_per_second(type)).day();
      if (day < kFirstDay || day > kLastDay || std::abs(ticks) == kInfiniteTime)
        reject(row, BadValue(cell_text(cells, type, row),
                             "is outside the years 1900 to 2299, which ClickHouse can hold"));
    }
  }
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
    if (sent == kept || stored[i].type.kind == kUuid || kept.starts_with("Decimal")) continue;
    const std::string back =
        is_nested ? fmt::format("toJSONString({}) = JSONExtractRaw({})", values.back(), name)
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
  if (stored.kind == kText && read.kind == kBinary) return Type::of(kBinary);
  return {stored.kind == kJson || stored.kind == kOther ? kText : stored.kind, stored.size,
          stored.scale};
}

void insert_arrow(Session& session, const TableName& table, const Schema& stored,
                  const WireSchema& columns, BatchStream& rows) {
  const std::string statement = statement_for(table, stored, columns);
  WireSchema sent;
  for (const WireColumn& column : columns)
    sent.push_back({fmt::format("c{}", sent.size()),
                    column.type.kind == kUuid ? Type::of(kText) : column.type});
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
