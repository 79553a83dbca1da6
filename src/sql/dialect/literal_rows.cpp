#include "sql/dialect/literal_rows.h"

namespace floodmark {
namespace {

const std::string& longest_column(const WireSchema& columns, const std::vector<ColumnView>& views,
                                  std::int64_t row) {
  std::vector<std::size_t> lengths;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const Type type = columns[i].carried_type();
    const bool varies = has_text_layout(type) || type.kind == kBinary;
    lengths.push_back(varies && !views[i].is_null(row) ? views[i].bytes(row).size() : 0);
  }
  return columns[std::ranges::max_element(lengths) - lengths.begin()].name;
}

}  // namespace

RowCheck literal_check(const WireSchema& columns,
                       const std::function<LiteralWriter(const WireColumn&)>& writer_for) {
  std::vector<LiteralWriter> writers;
  for (const WireColumn& column : columns) writers.push_back(writer_for(column));
  return [writers](const arrow::RecordBatch& rows, std::int64_t first) {
    std::string sql;
    test_cells(rows, first, [&](std::size_t i, const ColumnView& cells, std::int64_t row) {
      sql.clear();
      writers[i](sql, cells, row);
    });
  };
}

void insert_literals(const std::string& table, const WireSchema& columns, BatchStream& rows,
                     const std::function<LiteralWriter(const WireColumn&)>& writer_for,
                     const std::function<void(const std::string&)>& send, std::int64_t most_rows,
                     const StatementLimit& limit) {
  std::vector<LiteralWriter> writers;
  for (const WireColumn& column : columns) writers.push_back(writer_for(column));
  const std::string head = fmt::format("INSERT INTO {} VALUES ", table);
  std::string sql;
  std::int64_t written = 0;
  std::int64_t waiting = 0;
  while (const Batch batch = rows.next()) {
    const std::vector<ColumnView> views = views_of(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row, ++written) {
      waiting == 0 ? sql.assign(head) : sql += ',';
      const std::size_t start = sql.size();
      for (std::size_t i = 0; i < views.size(); ++i) {
        sql += i == 0 ? '(' : ',';
        try {
          views[i].is_null(row) ? void(sql += "NULL") : writers[i](sql, views[i], row);
        } catch (const BadValue& cause) {
          throw BadRow(columns[i].name, written, cause, cells_of(columns, views, row));
        }
      }
      sql += ')';
      if (sql.size() > limit.bytes && waiting > 0) {
        send(sql.substr(0, start - 1));
        sql.replace(0, start, head);
        waiting = 0;
      }
      if (sql.size() > limit.bytes)
        throw BadRow(longest_column(columns, views, row), written,
                     BadValue("the row does not fit in " + limit.description),
                     cells_of(columns, views, row));
      if (++waiting < most_rows && std::ssize(sql) < kBatchBytes) continue;
      send(sql);
      waiting = 0;
    }
  }
  if (waiting > 0) send(sql);
}

}  // namespace floodmark
