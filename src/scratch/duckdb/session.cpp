#include "scratch/duckdb/session.h"

#include <arrow/c/bridge.h>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>
#include "base/failure.h"
#include "base/file.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"
#include "scratch/duckdb/adbc_handle.h"

namespace floodmark {
namespace {

// DuckDB would silently truncate intervals to microseconds.
void check_intervals(const arrow::ArrayData& values, const std::string& column) {
  for (const auto& child : values.child_data) check_intervals(*child, column);
  if (values.type->id() != arrow::Type::INTERVAL_MONTH_DAY_NANO) return;
  const ColumnView cells(values);
  try {
    for (std::int64_t row = 0; row < values.length; ++row) {
      if (!cells.is_null(row)) interval_micros(cells.fixed<Interval>(row));
    }
  } catch (const BadValue& cause) {
    fail(ErrorKind::kData, "{}", bad_value_in(column, cause));
  }
}

// Hands a BatchStream to DuckDB, which mistakes a failed input for its end. So the failure is kept
// here, for the caller to throw.
class IngestInput : public arrow::RecordBatchReader {
 public:
  IngestInput(std::shared_ptr<arrow::Schema> layout, BatchStream& rows)
      : layout_(std::move(layout)), input_(rows) {}

  std::shared_ptr<arrow::Schema> schema() const override { return layout_; }

  arrow::Status ReadNext(Batch* batch) override {
    try {
      *batch = failure ? nullptr : input_.next();
      for (int i = 0; *batch && i < layout_->num_fields(); ++i)
        check_intervals(*(*batch)->column_data(i), (*batch)->column_name(i));
      if (*batch) rows += (*batch)->num_rows();
      ended = !*batch;
    } catch (...) {
      failure = std::current_exception();
      *batch = nullptr;
    }
    return arrow::Status::OK();
  }

  std::exception_ptr failure;
  std::int64_t rows = 0;
  bool ended = false;

 private:
  std::shared_ptr<arrow::Schema> layout_;
  BatchStream& input_;
};

std::optional<std::string> result_cell(const arrow::ArrayData& values, std::int64_t row) {
  const ColumnView view(values);
  if (view.is_null(row)) return std::nullopt;
  switch (values.type->id()) {
    case arrow::Type::STRING: return std::string(view.bytes(row));
    case arrow::Type::BOOL: return view.boolean(row) ? "true" : "false";
    case arrow::Type::INT32:
    case arrow::Type::INT64: return std::to_string(view.integer(row));
    default: return unwrap(arrow::MakeArray(values.Copy())->GetScalar(row))->ToString();
  }
}

}  // namespace

// DuckDB uses about a quarter more memory than it counts.
std::string memory_setting(const Context& context) {
  return fmt::format("{}B", context.memory_limit / 4 * 3);
}

DuckDatabase::DuckDatabase(const std::map<std::string, std::string>& options, ErrorKind kind)
    : database_(new_handle(AdbcDatabaseRelease)) {
  std::map<std::string, std::string> settings = {{"driver", "libduckdb.so"},
                                                 {"entrypoint", "duckdb_adbc_init"},
                                                 {"autoinstall_known_extensions", "false"}};
  settings.insert(options.begin(), options.end());
  const auto failure = failure_of([&](AdbcError* error) {
    AdbcStatusCode status = AdbcDatabaseNew(handle(), error);
    for (const auto& [name, value] : settings) {
      if (status == ADBC_STATUS_OK)
        status = AdbcDatabaseSetOption(handle(), name.c_str(), value.c_str(), error);
    }
    return status == ADBC_STATUS_OK ? AdbcDatabaseInit(handle(), error) : status;
  });
  if (failure)
    throw Error(contains(failure->message, "Could not set lock") ? ErrorKind::kBusy : kind,
                failure->message);
}

class DuckSession::ResultStream : public BatchStream {
 public:
  ResultStream(DuckSession& session, const std::string& sql)
      : session_(session), statement_(session.new_statement()) {
    session.context_.trace(sql);
    ArrowArrayStream stream{};
    session.call(AdbcStatementSetSqlQuery, statement_.get(), sql.c_str());
    session.call(AdbcStatementExecuteQuery, statement_.get(), &stream, nullptr);
    auto reader = arrow::ImportRecordBatchReader(&stream);
    if (!reader.ok()) session.fail_with(reader.status().message());
    reader_ = *std::move(reader);
  }

  Batch next() override {
    Batch batch;
    if (const arrow::Status status = reader_->ReadNext(&batch); !status.ok())
      session_.fail_with(status.message());
    // An interrupted result must not pass for a complete one.
    session_.context_.cancel.throw_if_cancelled();
    return batch;
  }

  void interrupt() override { session_.interrupt(); }

 private:
  DuckSession& session_;
  std::shared_ptr<AdbcStatement> statement_;
  std::shared_ptr<arrow::RecordBatchReader> reader_;
};

template <typename Function, typename... Args>
void DuckSession::call(Function adbc_function, Args... args) {
  const auto failure = failure_of([&](AdbcError* error) { return adbc_function(args..., error); });
  if (failure) fail_with(failure->message);
}

std::shared_ptr<DuckDatabase> open_in_memory(const Context& context, ErrorKind kind) {
  const auto folder = temporary_folder();
  return {
      new DuckDatabase(
          {{"memory_limit", memory_setting(context)}, {"temp_directory", *folder / "spill"}}, kind),
      [folder](const DuckDatabase* database) { delete database; }};
}

DuckSession::DuckSession(const DuckDatabase& database, Context context, ErrorKind kind,
                         std::string label)
    : context_(std::move(context)),
      kind_(kind),
      label_(std::move(label)),
      connection_(new_handle(AdbcConnectionRelease)) {
  call(AdbcConnectionNew, connection_.get());
  call(AdbcConnectionInit, connection_.get(), database.handle());
  on_cancel_ = context_.cancel.on_cancel([this] { interrupt(); });
  execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false");
}

std::shared_ptr<AdbcStatement> DuckSession::new_statement() {
  context_.cancel.throw_if_cancelled();
  auto statement = new_handle(AdbcStatementRelease);
  call(AdbcStatementNew, connection_.get(), statement.get());
  return statement;
}

std::unique_ptr<BatchStream> DuckSession::read(const std::string& sql) {
  return std::make_unique<ResultStream>(*this, sql);
}

std::vector<Row> DuckSession::query(const std::string& sql) {
  std::vector<Row> rows;
  for (ResultStream stream(*this, sql); const Batch batch = stream.next();) {
    for (std::int64_t i = 0; i < batch->num_rows(); ++i) {
      Row& row = rows.emplace_back();
      for (const auto& values : batch->column_data()) row.push_back(result_cell(*values, i));
    }
  }
  return rows;
}

std::int64_t DuckSession::execute(const std::string& sql) {
  const auto rows = query(sql);
  return rows.empty() ? 0 : try_parse_integer(cell(rows[0], 0)).value_or(0);
}

void DuckSession::append(const std::string& catalog, const TableName& table,
                         std::shared_ptr<arrow::Schema> layout, BatchStream& rows) {
  const std::string count = fmt::format("SELECT COUNT(*) FROM {}.{}.{}", enclose(catalog, '"'),
                                        enclose(table.schema, '"'), enclose(table.name, '"'));
  const std::int64_t before = execute(count);
  std::map<std::string, std::string> options = {
      {ADBC_INGEST_OPTION_TARGET_TABLE, table.name},
      {ADBC_INGEST_OPTION_MODE, ADBC_INGEST_OPTION_MODE_APPEND}};
  if (catalog == "temp") {
    options[ADBC_INGEST_OPTION_TEMPORARY] = ADBC_OPTION_VALUE_ENABLED;
  } else {
    options.insert({{ADBC_INGEST_OPTION_TARGET_CATALOG, catalog},
                    {ADBC_INGEST_OPTION_TARGET_DB_SCHEMA, table.schema}});
  }
  const auto input = std::make_shared<IngestInput>(std::move(layout), rows);
  const auto statement = new_statement();
  for (const auto& [name, value] : options)
    call(AdbcStatementSetOption, statement.get(), name.c_str(), value.c_str());
  ArrowArrayStream stream{};
  check(arrow::ExportRecordBatchReader(input, &stream));
  call(AdbcStatementBindStream, statement.get(), &stream);
  const auto failure = failure_of([&](AdbcError* error) {
    return AdbcStatementExecuteQuery(statement.get(), nullptr, nullptr, error);
  });
  if (input->failure) std::rethrow_exception(input->failure);
  if (failure) fail_with(failure->message);
  // The driver reports success even when its last flush fails.
  try {
    if (!input->ended || execute(count) != before + input->rows)
      fail_with("not all rows could be stored");
  } catch (const Error& error) {
    const std::int64_t columns = input->schema()->num_fields();
    if (error.kind() != kind_ || (columns << 20) <= context_.memory_limit) throw;
    fail(kind_,
         "{0}: not all rows could be stored. DuckDB needs about a megabyte for each of their {1} "
         "columns, even an empty one. Give --memory-limit {1}MB, or load fewer with --select.",
         label_, columns);
  }
}

void DuckSession::interrupt() const {
  failure_of([this](AdbcError* error) { return AdbcConnectionCancel(connection_.get(), error); });
}

void DuckSession::fail_with(std::string_view message) const {
  context_.cancel.throw_if_cancelled();
  message = message.substr(0, message.find("\n\nLINE "));
  if (contains(message, "Out of Memory") || contains(message, "failed to pin block") ||
      contains(message, "could not allocate block")) {
    fail(kind_, "{}: {} Raise --memory-limit.", label_, message.substr(0, message.find("\n\n")));
  }
  const bool bad_data =
      kind_ == ErrorKind::kDestination &&
      (contains(message, "Constraint Error") || contains(message, "Conversion Error"));
  throw Error(bad_data ? ErrorKind::kData : kind_, fmt::format("{}: {}", label_, message));
}

}  // namespace floodmark
