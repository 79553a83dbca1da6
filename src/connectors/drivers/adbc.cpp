#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "connectors/drivers/driver.h"
#include "scratch/duckdb/adbc_handle.h"
#include "transform/arrow_input.h"
#include "transform/cast.h"

namespace floodmark::drivers {
namespace {

using Json = nlohmann::json;
using Reader = std::shared_ptr<arrow::RecordBatchReader>;

// Whether the field holds bytes that only the database understands.
bool is_opaque(const arrow::Field& field) {
  const auto* extension = dynamic_cast<const arrow::ExtensionType*>(field.type().get());
  if (extension != nullptr)
    return extension->extension_name() == "arrow.opaque" &&
           arrow::is_binary_like(extension->storage_id()) &&
           !arrow::is_string(extension->storage_id());
  return field.HasMetadata() &&
         field.metadata()->Get("ARROW:extension:name").ValueOr("") == "arrow.opaque" &&
         !arrow::is_string(field.type()->id());
}

// A column that cannot be read is refused only if it is loaded, so that it can be left out.
Column column_of(const std::shared_ptr<arrow::Field>& field) {
  try {
    return floodmark::column_of(*field);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kRefused) throw;
    return {field->name(), Type::of(kOther)};
  }
}

class AdbcDriver : public Driver {
 public:
  AdbcDriver(const Settings& settings, const Context& context, Purpose purpose)
      : Driver(settings, context, purpose) {
    call(AdbcDatabaseNew, database_.get());
    for (const auto& [name, value] : settings.options)
      call(AdbcDatabaseSetOption, database_.get(), name.c_str(), value.c_str());
    call(AdbcDatabaseInit, database_.get());
    call(AdbcConnectionNew, connection_.get());
    call(AdbcConnectionInit, connection_.get(), database_.get());
    on_cancel_ = context.cancel.on_cancel([this] { interrupt(); });
  }

  std::string vendor() override {
    const std::uint32_t code = ADBC_INFO_VENDOR_NAME;
    ArrowArrayStream stream{};
    call(AdbcConnectionGetInfo, connection_.get(), &code, 1, &stream);
    const Reader info = reader_of(stream);
    const Batch batch = next_of(*info);
    if (!batch || batch->num_rows() == 0) return "";
    const auto value =
        std::dynamic_pointer_cast<arrow::UnionScalar>(unwrap(batch->column(1)->GetScalar(0)));
    return value ? value->child_value()->ToString() : "";
  }

  std::int64_t execute(const std::string& sql) override {
    const auto statement = prepare(sql);
    std::int64_t changed = -1;
    call(AdbcStatementExecuteQuery, statement.get(), nullptr, &changed);
    return changed;
  }

  Result read(const std::string& sql) override {
    auto statement = prepare(sql);
    ArrowArrayStream stream{};
    call(AdbcStatementExecuteQuery, statement.get(), &stream, nullptr);
    const Reader reader = reader_of(stream);
    Schema columns;
    for (const auto& field : reader->schema()->fields()) columns.push_back(column_of(field));
    auto rows = std::make_unique<Rows>(*this, std::move(statement), reader, columns);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (is_opaque(*reader->schema()->field(static_cast<int>(i))))
        columns[i].type = Type::of(kOther);
    }
    return {columns, std::move(rows)};
  }

  void begin() override { set_autocommit(ADBC_OPTION_VALUE_DISABLED); }

  void end(bool commits) override {
    call(commits ? AdbcConnectionCommit : AdbcConnectionRollback, connection_.get());
    set_autocommit(ADBC_OPTION_VALUE_ENABLED);
  }

  std::vector<TableName> tables(const std::string& name) override {
    std::vector<TableName> names;
    for (const auto& [table, entry] : objects(ADBC_OBJECT_DEPTH_TABLES, name))
      names.push_back(table);
    return names;
  }

  Names primary_key(const TableName& table) override {
    for (auto& [name, entry] : objects(ADBC_OBJECT_DEPTH_ALL, table.name)) {
      for (Json& constraint : entry["table_constraints"]) {
        if (name == table && constraint["constraint_type"] == "PRIMARY KEY")
          return constraint["constraint_column_names"];
      }
    }
    return {};
  }

 private:
  class Rows : public BatchStream {
   public:
    Rows(AdbcDriver& driver, std::shared_ptr<AdbcStatement> statement, Reader reader,
         Schema columns)
        : driver_(driver),
          statement_(std::move(statement)),
          reader_(std::move(reader)),
          columns_(std::move(columns)) {}

    Batch next() override {
      const Batch batch = driver_.next_of(*reader_);
      if (!batch) return nullptr;
      arrow::ArrayDataVector arrays;
      for (const Column& column : columns_)
        arrays.push_back(in_layout(batch->column(static_cast<int>(arrays.size())), column));
      return arrow::RecordBatch::Make(layout_of(typed(columns_)), batch->num_rows(),
                                      std::move(arrays));
    }

    void interrupt() override { driver_.interrupt(); }

   private:
    AdbcDriver& driver_;
    std::shared_ptr<AdbcStatement> statement_;
    Reader reader_;
    Schema columns_;
  };

  // Calls an ADBC function, adding its last argument, the AdbcError. Throws if it fails.
  template <typename Function, typename... Args>
  void call(Function function, Args... args) const {
    if (const auto failure = failure_of(std::bind_front(function, args...)))
      fail_with(failure->state, failure->message);
  }

  Reader reader_of(ArrowArrayStream& stream) const {
    auto reader = arrow::ImportRecordBatchReader(&stream);
    if (!reader.ok()) fail_with("", reader.status().message());
    return *std::move(reader);
  }

  Batch next_of(arrow::RecordBatchReader& reader) const {
    Batch batch;
    if (const arrow::Status status = reader.ReadNext(&batch); !status.ok())
      fail_with("", status.message());
    context().cancel.throw_if_cancelled();
    return batch;
  }

  std::shared_ptr<AdbcStatement> prepare(const std::string& sql) const {
    context().cancel.throw_if_cancelled();
    auto statement = new_handle(AdbcStatementRelease);
    call(AdbcStatementNew, connection_.get(), statement.get());
    call(AdbcStatementSetSqlQuery, statement.get(), sql.c_str());
    return statement;
  }

  void set_autocommit(const char* value) const {
    call(AdbcConnectionSetOption, connection_.get(), ADBC_CONNECTION_OPTION_AUTOCOMMIT, value);
  }

  void interrupt() const { failure_of(std::bind_front(AdbcConnectionCancel, connection_.get())); }

  // The driver takes the name as a pattern, so its results are filtered.
  std::vector<std::pair<TableName, Json>> objects(int depth, const std::string& name) const {
    ArrowArrayStream stream{};
    call(AdbcConnectionGetObjects, connection_.get(), depth, nullptr, nullptr,
         name.empty() ? nullptr : name.c_str(), nullptr, nullptr, &stream);
    const Reader reader = reader_of(stream);
    std::vector<std::pair<TableName, Json>> found;
    while (const Batch catalogs = next_of(*reader)) {
      const Column nested = column_of(catalogs->schema()->field(1));
      const auto schemas = cast(in_layout(catalogs->column(1), nested), nested.type,
                                {nested.name, Type::of(kJson)}, 0);
      const ColumnView view(*schemas);
      for (std::int64_t row = 0; row < schemas->length; ++row) {
        for (Json& schema : view.is_null(row) ? Json() : Json::parse(view.bytes(row))) {
          for (Json& table : schema["db_schema_tables"]) {
            if (!name.empty() && table["table_name"] != name) continue;
            const Json& in = schema["db_schema_name"];
            found.emplace_back(
                TableName{in.is_string() ? in.get<std::string>() : "", table["table_name"]}, table);
          }
        }
      }
    }
    return found;
  }

  std::shared_ptr<AdbcDatabase> database_ = new_handle(AdbcDatabaseRelease);
  std::shared_ptr<AdbcConnection> connection_ = new_handle(AdbcConnectionRelease);
  std::shared_ptr<void> on_cancel_;  // It is last, so that it is destroyed first.
};

}  // namespace

std::unique_ptr<Driver> open_adbc(const Settings& settings, const Context& context,
                                  Purpose purpose) {
  return std::make_unique<AdbcDriver>(settings, context, purpose);
}

}  // namespace floodmark::drivers
