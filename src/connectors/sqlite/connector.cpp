#include "connectors/sqlite/connector.h"

#include "base/failure.h"
#include "connectors/sqlite/design.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/session.h"
#include "connectors/sqlite/source.h"
#include "connectors/sqlite/vacuum.h"
#include "sql/state/digest_check.h"

namespace floodmark::sqlite {
namespace {

class RowStream : public BatchStream {
 public:
  RowStream(Session& session, const std::string& sql, WireSchema columns, ValueWatcher watcher)
      : session_(session),
        statement_(session.prepare(sql)),
        columns_(std::move(columns)),
        watcher_(std::move(watcher)),
        batch_(columns_) {}

  Batch next() override {
    while (!ended_ && !batch_.full()) {
      ended_ = !session_.step(statement_);
      // The first step prepares the statement again if the schema has changed.
      if (batch_.row() == 0) check_columns();
      if (!ended_) append_row();
    }
    return batch_.finish();
  }

  void interrupt() override { session_.interrupt(); }

 private:
  void check_columns() const {
    if (std::cmp_not_equal(sqlite3_column_count(statement_.get()), columns_.size()))
      fail_changed_columns();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].name != sqlite3_column_name(statement_.get(), static_cast<int>(i)))
        fail_changed_columns();
    }
  }

  void append_row() {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      try {
        sqlite3_value* value = sqlite3_column_value(statement_.get(), static_cast<int>(i));
        append_value(batch_.column(i), columns_[i].transport,
                     watched(watcher_, i, Stored::of(value)));
      } catch (const BadValue& cause) {
        batch_.reject(i, cause);
      }
    }
    batch_.end_row();
  }

  Session& session_;
  Statement statement_;
  WireSchema columns_;
  ValueWatcher watcher_;
  BatchBuilder batch_;
  bool ended_ = false;
};

class SqliteConnection : public ValueConnection {
 public:
  SqliteConnection(const std::filesystem::path& path, const Context& context, Purpose purpose)
      : session_(path, context, purpose) {}

  const WriteDialect& dialect() const override { return sqlite::dialect(); }
  const LoadTraits& traits() const override {
    static const LoadTraits traits{.adds_key_later = false, .readers_block_writers = true};
    return traits;
  }
  std::string location() const override { return session_.location(); }

  std::int64_t execute(const std::string& sql) override { return session_.execute(sql); }
  std::vector<Row> query(const std::string& sql) override { return session_.query(sql); }
  Schema describe(const Probe& probe) override {
    session_.query(probe.without_rows);
    const Statement statement = session_.prepare(probe.select);
    Schema columns;
    for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
      const char* declared = sqlite3_column_decltype(statement.get(), i);
      columns.push_back({sqlite3_column_name(statement.get(), i),
                         parse_type(declared != nullptr ? declared : "")});
    }
    return columns;
  }

  std::unique_ptr<BatchStream> read_watched(const std::string& sql, const WireSchema& columns,
                                            ValueWatcher watcher) override {
    return std::make_unique<RowStream>(session_, sql, columns, std::move(watcher));
  }

  void write(const TableName& table, const WireSchema& columns, BatchStream& rows) override {
    const Statement insert = session_.prepare(fmt::format(
        "INSERT INTO {} VALUES ({})", dialect().table(table), join(Names(columns.size(), "?"))));
    std::vector<Converter> converters(columns.begin(), columns.end());
    std::int64_t written = 0;
    while (const Batch batch = rows.next()) {
      const std::vector<ColumnView> views = views_of(*batch);
      for (std::int64_t row = 0; row < batch->num_rows(); ++row, ++written) {
        for (std::size_t i = 0; i < converters.size(); ++i) {
          try {
            session_.check(
                converters[i].stored(views[i], row).bind(insert.get(), static_cast<int>(i) + 1));
          } catch (const BadValue& cause) {
            throw BadRow(columns[i].name, written, cause, cells_of(columns, views, row));
          }
        }
        session_.step(insert);
        sqlite3_reset(insert.get());
      }
    }
  }

  RowCheck value_check(const WireSchema& columns) const override {
    return [columns](const arrow::RecordBatch& rows, std::int64_t first) {
      std::vector<Converter> converters(columns.begin(), columns.end());
      test_cells(rows, first, [&](std::size_t i, const ColumnView& cells, std::int64_t row) {
        converters[i].stored(cells, row);
      });
    };
  }

  std::optional<TableDesign> design(const TableName& table) override {
    return design_of(*this, table);
  }
  Names other_objects(const Names& /*schemas*/) override {
    return strings(
        "SELECT iif(type = 'view', 'view ', 'virtual table ') || name FROM sqlite_schema WHERE "
        "type "
        "= 'view' OR sql LIKE 'CREATE VIRTUAL%' ORDER BY 1");
  }
  const SchemaDialect* schema_dialect() const override { return &sqlite::schema_dialect(); }

  std::unique_ptr<EditCheck> edit_check(const TableName& table) override {
    return digest_check(*this, table, [this](const Schema& columns) {
      constexpr std::size_t kMostArguments = 100;
      Names values;
      for (const Column& column : columns) {
        if (values.size() == kMostArguments)
          values = {fmt::format("floodmark_digest({})", join(values))};
        values.push_back(dialect().quote(column.name));
      }
      return fmt::format("SUM(CASE WHEN {} THEN floodmark_digest({}) END)",
                         dialect().wide_row_hint(values.back()), join(values));
    });
  }

  // SQLite has one writer at a time, so the lock is the whole file's.
  void begin_load(const std::vector<TableName>& /*tables*/) override {
    execute("BEGIN IMMEDIATE");
    execute("PRAGMA defer_foreign_keys = ON");
  }

 private:
  Session session_;
};

class SqliteConnector : public ValueConnector {
 public:
  SqliteConnector(const Uri& uri, const Context& context)
      : ValueConnector(context, {.loads_one_at_a_time = true, .commits_many_tables = true}),
        path_(database_path(uri)) {}

  std::unique_ptr<SqlConnection> connect(Purpose purpose) override {
    return std::make_unique<SqliteConnection>(path_, context(), purpose);
  }

  std::optional<Erasure> erasure() override {
    const auto check = [path = path_, context = context()](const TableName& table) {
      Session session(path, context, Purpose::kInspect);
      check_can_vacuum(session, table);
    };
    const auto run = [path = path_, context = context()] {
      Session session(path, context, Purpose::kWrite);
      vacuum(session);
      std::filesystem::remove(erasure_note_of(path));
    };
    return Erasure{path_, check, run};
  }

 private:
  std::filesystem::path path_;
};

}  // namespace

ConnectorKind kind() {
  return {{"SQLite", {"sqlite"}, Wholeness::kAlways, every_strategy()},
          connector_of<SqliteConnector>,
          ConnectorKind::Holds::kTables,
          nullptr,
          without_reserved_prefix,
          "",
          /*proves_unedited=*/true};
}

}  // namespace floodmark::sqlite
