#include "sql/connection/reader.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "data/prefetch.h"

namespace floodmark {
namespace {

class ReadsInTurn : public BatchStream {
 public:
  ReadsInTurn(SqlReader& reader, Names selects, WireSchema columns)
      : reader_(reader), selects_(std::move(selects)), columns_(std::move(columns)) {
    current_.set(reader_.read(selects_.at(0), columns_));
  }

  Batch next() override {
    Batch batch = current_.next();
    for (; !batch && taken_ < selects_.size(); batch = current_.next())
      current_.set(reader_.read(selects_[taken_++], columns_));
    return batch;
  }
  void interrupt() override { current_.interrupt(); }

 private:
  SqlReader& reader_;
  Names selects_;
  WireSchema columns_;
  std::size_t taken_ = 1;
  CurrentStream current_;
};

}  // namespace

std::unique_ptr<BatchStream> read_in_turn(SqlReader& reader, Names selects, WireSchema columns) {
  return std::make_unique<ReadsInTurn>(reader, std::move(selects), std::move(columns));
}

std::int64_t SqlReader::count(const std::string& sql) { return parse_integer(strings(sql).at(0)); }

Names SqlReader::strings(const std::string& sql) {
  Names values;
  for (const Row& row : query(sql)) values.push_back(cell(row, 0));
  return values;
}

std::vector<ListedTable> SqlReader::list_tables() {
  std::string default_schema;
  try {
    default_schema = resolve({"", "_floodmark_state"}).schema;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kRefused) throw;  // Else the URI names no default.
  }
  std::vector<ListedTable> listed;
  for (const TableName& table : tables()) {
    const auto info = inspect(table);
    if (info)
      listed.push_back({table, info->is_view ? ListedTable::Kind::kView : ListedTable::Kind::kTable,
                        table.schema == default_schema});
  }
  return listed;
}

std::vector<ListedTable> listed_tables(const std::vector<Row>& rows) {
  std::vector<ListedTable> listed;
  listed.reserve(rows.size());
  for (const Row& row : rows)
    listed.push_back({{cell(row, 0), cell(row, 1)},
                      static_cast<ListedTable::Kind>(parse_integer(cell(row, 2))),
                      cell(row, 3) == "1"});
  return listed;
}

std::vector<TableName> names_of(const std::vector<ListedTable>& tables) {
  std::vector<TableName> names(tables.size());
  std::ranges::transform(tables, names.begin(), &ListedTable::name);
  return names;
}

TableFacts facts_in(const Row& row, std::optional<Names> indexed) {
  return {try_parse_integer(cell(row, 0)), try_parse_integer(cell(row, 1)), std::move(indexed)};
}

std::string reshaped(const std::string& select, const Names& names, const Names& values) {
  if (names == values) return select;
  return fmt::format("SELECT {} FROM ({}) AS floodmark_rows({})", join(values), select,
                     join(names));
}

bool same_columns(const Schema& found, const WireSchema& expected) {
  return std::ranges::equal(found, expected, [](const Column& a, const WireColumn& b) {
    return a.name == b.name && same_native(a.type, b.type);
  });
}

void fail_changed_columns() {
  throw Error(ErrorKind::kSource, "the source's columns changed during the run.",
              Persistence::kTransient);
}

}  // namespace floodmark
