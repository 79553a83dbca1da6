#include "connectors/postgres/capture/cell_decoder.h"

#include "connectors/postgres/copy/copy_decoder.h"

namespace floodmark::postgres {
namespace {

// The server plans a longer list more slowly than two short ones.
constexpr std::size_t kValuesPerStatement = 500;

// A domain's constraints might reject a value that is older than they are.
ObjectId base_type_of(Session& session, ObjectId type) {
  return std::stoul(
      session.scalar(fmt::format("WITH RECURSIVE chain(oid) AS (SELECT {}::oid UNION ALL SELECT "
                                 "typbasetype FROM chain JOIN pg_catalog.pg_type "
                                 "USING (oid) WHERE typtype = 'd') SELECT oid FROM chain JOIN "
                                 "pg_catalog.pg_type USING (oid) WHERE typtype <> 'd'",
                                 type)));
}

// The values that the server must print wait in their binary form.
WireSchema as_received(WireSchema columns) {
  for (WireColumn& column : columns) {
    if (is_read_as_text(column)) column.transport = Transport::kVerbatim;
  }
  return columns;
}

class BinaryCells : public CellDecoder {
 public:
  BinaryCells(Session& session, const std::vector<ObjectId>& types, const WireSchema& columns)
      : session_(session), columns_(columns), batch_(as_received(columns)) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      decoders_.push_back(decoder_for(as_received({columns[i]})[0], false));
      if (is_read_as_text(columns[i])) printed_[i] = base_type_of(session, types[i]);
    }
  }

  void add(LogRow cells) override {
    for (std::size_t i = 0; i < decoders_.size(); ++i) {
      try {
        cells[i].state == LogCell::State::kValue ? decoders_[i](batch_.column(i), cells[i].bytes)
                                                 : batch_.column(i).append_null();
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }

  bool full() const override { return batch_.full(); }

  Batch finish() override {
    Batch batch = batch_.finish();
    if (!batch || printed_.empty()) return batch;
    arrow::ArrayDataVector arrays = batch->column_data();
    session_.transact([&] {
      for (const auto& [i, type] : printed_) arrays[i] = print(*arrays[i], columns_[i], type);
    });
    return arrow::RecordBatch::Make(layout_of(columns_), batch->num_rows(), std::move(arrays));
  }

 private:
  Result ask(const std::vector<std::string_view>& values, const WireColumn& column, ObjectId type) {
    Names rows;
    for (std::size_t i = 1; i <= values.size(); ++i) rows.push_back(fmt::format("({0}, ${0})", i));
    return session_.run_binary(
        fmt::format("SELECT {} FROM (VALUES {}) AS given(place, value) ORDER BY place",
                    as_printed("value", column.type), join(rows)),
        type, values);
  }

  std::shared_ptr<arrow::ArrayData> print(const arrow::ArrayData& binary, const WireColumn& column,
                                          ObjectId type) {
    const ColumnView cells(binary);
    ColumnBuilder texts(column.carried_type());
    for (std::int64_t row = 0, end = 0; row < binary.length;) {
      std::vector<std::string_view> values;
      for (; end < binary.length && values.size() < kValuesPerStatement; ++end) {
        if (!cells.is_null(end)) values.push_back(cells.bytes(end));
      }
      const Result result = values.empty() ? Result(nullptr, PQclear) : ask(values, column, type);
      for (int answer = 0; row < end; ++row) {
        try {
          cells.is_null(row)
              ? texts.append_null()
              : decoder_for(column, true)(texts, PQgetvalue(result.get(), answer++, 0));
        } catch (const BadValue& cause) {
          fail_at(column.name, row, cause);
        }
      }
    }
    return texts.finish();
  }

  Session& session_;
  WireSchema columns_;
  std::vector<DecodeValue> decoders_;
  std::map<std::size_t, ObjectId> printed_;
  BatchBuilder batch_;
};

}  // namespace

std::unique_ptr<CellDecoder> make_cell_decoder(Session& session, const std::vector<ObjectId>& types,
                                               const WireSchema& columns) {
  return std::make_unique<BinaryCells>(session, types, columns);
}

}  // namespace floodmark::postgres
