#include "connectors/duckdb/connector.h"

#include "base/failure.h"
#include "connectors/duckdb/database_file.h"
#include "connectors/duckdb/design.h"
#include "connectors/duckdb/fresh_copy.h"
#include "scratch/duckdb/connection.h"
#include "sql/sql_connector.h"
#include "sql/state/digest_check.h"

namespace floodmark::duckdb {
namespace {

// This is a base class so that the file is released only after the session has rolled back.
struct FileShare {
  std::shared_ptr<DatabaseFile> file;
  std::shared_ptr<void> turn;
};

class FileConnection : FileShare, public DuckConnection {
 public:
  FileConnection(const std::shared_ptr<DatabaseFile>& opened, const std::filesystem::path& path,
                 const Context& context, ErrorKind kind)
      : FileShare{opened},
        DuckConnection({opened, &opened->database()}, path, context, kind),
        path_(path),
        context_(context) {}

  void write(const TableName& table, const WireSchema& columns, BatchStream& rows) override {
    file->in_bulk([&] { DuckConnection::write(table, columns, rows); });
  }

  void begin_load(const std::vector<TableName>& tables) override {
    turn = file->take_turn(context_);
    DuckConnection::begin_load(tables);
  }

  // No one else commits during a load.
  std::shared_ptr<SqlReader> second_reader(const TableName& /*table*/) override {
    return std::make_unique<FileConnection>(file, path_, context_, ErrorKind::kDestination);
  }

  std::unique_ptr<EditCheck> edit_check(const TableName& table) override {
    return digest_check(*this, table, [this](const Schema& columns) {
      // Values that are equal in SQL hash alike, although they may be stored differently.
      Names values;
      for (const auto& [name, type] : columns) {
        const std::string sql = dialect().quote(name);
        values.push_back(type.kind == kInterval || type.kind == kOther || type.is_nested()
                             ? dialect().as_text(sql)
                             : sql);
        if (type.kind == kFloat) values.push_back(fmt::format("signbit({})", sql));
      }
      return fmt::format("CAST(SUM(hash({})) AS VARCHAR)", join(values));
    });
  }

  const SchemaDialect* schema_dialect() const override { return schema_dialect_.get(); }
  std::optional<TableDesign> design(const TableName& table) override {
    return indexes_of(*this, table);
  }
  void advance_sequence(const StoredColumn& column, const std::string& rows) override {
    duckdb::advance_sequence(*this, column, rows, context_);
  }

  void commit() override {
    DuckConnection::commit();
    turn.reset();
  }

  // An in-memory database stands in for a file only while the file is missing.
  bool reset() override {
    return !turn && DuckConnection::reset() &&
           !(file->in_memory() && std::filesystem::exists(path_));
  }

  // Given a CSV or Parquet file, DuckDB opens a database in memory, where a load would vanish.
  void check_is_database(ErrorKind kind) {
    if (!file->in_memory() &&
        !query("SELECT path FROM duckdb_databases() WHERE database_name = current_database()")
             .at(0)
             .at(0))
      fail(kind, "{} is not a DuckDB database.", path_.string());
  }
  void check_can_be_copied() { duckdb::check_can_be_copied(session(), path_); }
  void prepare_erasure() { file->prepare_erasure(session(), context_); }

 private:
  std::filesystem::path path_;
  Context context_;
  std::unique_ptr<SchemaDialect> schema_dialect_ = make_schema_dialect(dialect());
};

class DuckConnector : public SqlConnector {
 public:
  DuckConnector(const Uri& uri, const Context& context)
      : SqlConnector(
            context,
            {.file = database_path(uri), .loads_one_at_a_time = true, .commits_many_tables = true}),
        path_(traits().file) {}

  std::unique_ptr<SqlConnection> connect(Purpose purpose) override {
    const ErrorKind kind = error_kind(purpose);
    const bool writes = purpose == Purpose::kWrite;
    const Access access = writes || written_file_ == path_ ? Access::kWrite : Access::kRead;
    const auto file = check_database_file(path_, purpose) || writes
                          ? open_database_file(path_, access, context(), kind)
                          : std::make_shared<DatabaseFile>("", Access::kRead, context(), kind);
    auto connection = std::make_unique<FileConnection>(file, path_, context(), kind);
    connection->check_is_database(kind);
    return connection;
  }

  // The caller must keep this connector alive while it has the result.
  std::optional<Erasure> erasure() override {
    const auto check = [this](const TableName& /*table*/) {
      static_cast<FileConnection&>(*connect(Purpose::kInspect)).check_can_be_copied();
    };
    const auto rewrite = [this] {
      static_cast<FileConnection&>(*borrow(Purpose::kWrite)).prepare_erasure();
    };
    return Erasure{path_, check, rewrite};
  }

  NameRules name_rules() const override { return {.ignores_case = true}; }

 private:
  std::filesystem::path path_;
};

}  // namespace

ConnectorKind kind() {
  return {.system = {"DuckDB", {"duckdb"}, Wholeness::kAlways, every_strategy()},
          .make = connector_of<DuckConnector>,
          .proves_unedited = true};
}

}  // namespace floodmark::duckdb
