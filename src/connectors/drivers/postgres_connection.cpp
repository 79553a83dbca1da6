#include "base/failure.h"
#include "base/sql_tokens.h"
#include "connectors/drivers/connection.h"
#include "connectors/postgres/catalog_connection.h"
#include "connectors/postgres/client/types.h"
#include "connectors/postgres/copy/literals.h"
#include "data/cell_text.h"
#include "data/prefetch.h"

// The drivers change some values on their way, such as an infinite time or a long numeric. So all
// but the plainest travel as PostgreSQL's text.

namespace floodmark::drivers {
namespace {

Type without_binary_parts(Type type) {
  return type.is_nested() || type.kind == kInterval ? postgres::as_printed_parts(std::move(type))
                                                    : type;
}

// The nested columns of the batch are still text.
Batch with_parsed_literals(const WireSchema& columns, const Batch& batch) {
  arrow::ArrayDataVector arrays = batch->column_data();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (!columns[i].carried_type().is_nested()) continue;
    const ColumnView texts(*arrays[i]);
    ColumnBuilder parsed(columns[i].type);
    try {
      for (std::int64_t row = 0; row < batch->num_rows(); ++row)
        texts.is_null(row) ? parsed.append_null()
                           : postgres::append_literal(parsed, texts.bytes(row));
    } catch (const BadValue& cause) {
      fail(ErrorKind::kData, "{}", bad_value_in(columns[i].name, cause));
    }
    arrays[i] = parsed.finish();
  }
  return arrow::RecordBatch::Make(layout_of(columns), batch->num_rows(), std::move(arrays));
}

bool travels_as_text(const WireColumn& column) {
  return column.type.kind != kBinary && column.type.kind != kInteger;
}

// Commits a read's own transaction after its last row.
class CommittedAtEnd : public BatchStream {
 public:
  CommittedAtEnd(std::unique_ptr<BatchStream> rows, SqlConnection& connection)
      : connection_(&connection) {
    rows_.set(std::move(rows));
  }

  Batch next() override {
    Batch batch = rows_.next();
    if (!batch && connection_ != nullptr) std::exchange(connection_, nullptr)->commit();
    return batch;
  }
  void interrupt() override { rows_.interrupt(); }

 private:
  CurrentStream rows_;
  SqlConnection* connection_;
};

class PostgresByDriver : public postgres::CatalogConnection<DriverConnection>,
                         public postgres::Queries {
 public:
  PostgresByDriver(std::unique_ptr<Driver> driver, Purpose purpose)
      : CatalogConnection(std::move(driver)),
        settings_(postgres::transaction_settings(PostgresByDriver::context(), purpose)) {
    lock_id_ = postgres::lock_id_of({});
  }

  const LoadTraits& traits() const override {
    static const LoadTraits traits{.takes_verbatim = false, .chains_updates = true};
    return traits;
  }
  const Context& context() const override { return driver().context(); }

  void perform(const std::string& sql) override {
    const char* start = sql.data();
    for (const Token& token : tokenize(sql)) {
      if (token.is(";"))
        execute(
            std::string(trim({std::exchange(start, token.text.data() + 1), token.text.data()})));
    }
    execute(std::string(trim(start)));
  }

  // Settings last for one transaction, which is all that a pooler lets a client have to itself.
  void transact(const std::function<void()>& work) override {
    if (in_transaction_) return work();
    begin_implicit();
    try {
      work();
    } catch (const Error& error) {
      if (!error.transient() && error.kind() != ErrorKind::kCancelled) execute("ROLLBACK");
      throw;
    }
    execute("COMMIT");
  }

  std::int64_t execute(const std::string& sql) override {
    std::int64_t rows = 0;
    if (sql == "COMMIT" || sql == "ROLLBACK") {
      in_transaction_ = false;
      DriverConnection::execute(sql);
    } else if (sql.starts_with("BEGIN")) {
      DriverConnection::execute(sql);
      in_transaction_ = true;
      perform(postgres::set_locally(settings_));
    } else {
      transact([&] { rows = DriverConnection::execute(sql); });
    }
    return rows;
  }

  std::vector<Row> query(const std::string& sql) override {
    std::vector<Row> rows;
    transact([&] {
      rows = DriverConnection::query(
          fmt::format("SELECT CAST(floodmark_row AS text) FROM ({}) AS floodmark_row", sql));
    });
    for (Row& row : rows) row = postgres::parse_record(cell(row, 0));
    return rows;
  }

  Schema describe(const Probe& probe) override {
    Schema columns;
    transact([&] { columns = driver().read(probe.without_rows).columns; });
    Names names;
    Names items;
    for (std::size_t i = 0; i < columns.size(); ++i)
      items.push_back(fmt::format("pg_typeof({})", names.emplace_back(fmt::format("c{}", i))));
    const std::string select =
        fmt::format("SELECT {} FROM (SELECT) AS one LEFT JOIN ({}) AS floodmark_rows({}) ON true",
                    join(items), probe.without_rows, join(names));
    const Row types = query(select).at(0);
    for (std::size_t i = 0; i < columns.size(); ++i)
      columns[i].type = type_named(cell(types, i), columns[i].name);
    return columns;
  }

  std::unique_ptr<BatchStream> read(const std::string& sql, const WireSchema& columns) override {
    const bool commits = !in_transaction_;
    if (commits) begin_implicit();
    const Schema found =
        driver().read(fmt::format("SELECT * FROM ({}) AS floodmark_rows WHERE false", sql)).columns;
    if (!std::ranges::equal(found, columns, {}, &Column::name, &WireColumn::name))
      fail_changed_columns();
    WireSchema printed = columns;
    for (WireColumn& column : printed) {
      if (column.type.is_nested()) column.transport = Transport::kText;
    }
    auto rows =
        map_batches(read_as(postgres::with_printed_columns(sql, columns, travels_as_text), printed),
                    std::bind_front(with_parsed_literals, columns));
    return commits ? std::make_unique<CommittedAtEnd>(std::move(rows), *this) : std::move(rows);
  }

  std::optional<TableInfo> inspect(const TableName& table) override {
    auto info = postgres::inspect(*this, table);
    if (info) inspected_ = info->columns;
    return info;
  }

  void begin_snapshot(const TableName* table, const std::string& select,
                      Completeness completeness) override {
    postgres::begin_snapshot(*this, table, select, completeness);
  }

  void ensure_schema(const std::string& schema) override {
    if (!postgres::has_schema(*this, schema)) postgres::create_schema(*this, schema);
  }

 private:
  Queries& queries() override { return *this; }

  // Applies the settings in one SELECT. That takes a snapshot, so use it only if no lock is due.
  void begin_implicit() {
    Names calls;
    for (const auto& [name, value] : settings_)
      calls.push_back(fmt::format("set_config('{}', '{}', true)", name, value));
    DriverConnection::execute("BEGIN");
    in_transaction_ = true;
    DriverConnection::query("SELECT " + join(calls, " || "));
  }

  // Only the catalog has a numeric's precision. If an expression with a column's name does not fit
  // that, the read fails.
  Type type_named(const std::string& name, const std::string& column) const {
    const auto stored = std::ranges::find(inspected_, column, &StoredColumn::name);
    Type type = postgres::parse_type(name, NativeType::Reach::kPortable);
    const bool is_known = stored != inspected_.end() &&
                          ((type.kind == kDecimal && stored->type.kind == kDecimal &&
                            postgres::is_money(type) == postgres::is_money(stored->type)) ||
                           stored->type.native.name == name);
    if (is_known) type = stored->type;
    const bool is_vague = !is_known && (type.kind == kOther || type.kind == kList || type.padded);
    type.native.reach = std::min(
        type.native.reach, is_vague ? NativeType::Reach::kLocal : NativeType::Reach::kPortable);
    return without_binary_parts(type);
  }

  LiteralWriter writer_for(const WireColumn& column) const override {
    return [type = column.type](std::string& sql, const ColumnView& cells, std::int64_t row) {
      const std::string text = postgres::literal_text(cells, type, row);
      if (text.find('\0') != std::string::npos)
        throw BadValue(
            text, "holds a NUL character, which PostgreSQL cannot store (--strip-nul removes it)");
      // Text would be read as money by the server's locale.
      sql += (postgres::is_money(type) ? "NUMERIC " : "") + enclose(text, '\'');
    };
  }

  postgres::Settings settings_;
  bool in_transaction_ = false;
  std::vector<StoredColumn> inspected_;
};

}  // namespace

std::unique_ptr<SqlConnection> postgres_connection(std::unique_ptr<Driver> driver,
                                                   Purpose purpose) {
  return std::make_unique<PostgresByDriver>(std::move(driver), purpose);
}

}  // namespace floodmark::drivers
