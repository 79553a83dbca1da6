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
#include "transform/json_text.h"

namespace floodmark::drivers {
namespace {

using Json = nlohmann::json;
using Reader = std::shared_ptr<arrow::RecordBatchReader>;

// Bytes that only the database understands.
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
    return columns_of(arrow::Schema({field}), Nested::kAsJson).at(0);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kRefused) throw;
    return {field->name(), Type::of(kOther)};
  }
}

class AdbcDriver : public Driver {
 public:
  AdbcDriver(const Settings& settings, const Context& context, Purpose purpose)
      : Driver(settings, context, purpose) {
    call([&](AdbcError* error) { return AdbcDatabaseNew(database_.get(), error); });
    for (const auto& option : settings.options)
      call([&](AdbcError* error) {
        return AdbcDatabaseSetOption(database_.get(), option.first.c_str(), option.second.c_str(),
                                     error);
      });
    call([&](AdbcError* error) { return AdbcDatabaseInit(database_.get(), error); });
    call([&](AdbcError* error) { return AdbcConnectionNew(connection_.get(), error); });
    call([&](AdbcError* error) {
      return AdbcConnectionInit(connection_.get(), database_.get(), error);
    });
    on_cancel_ = context.cancel.on_cancel([this] { interrupt(); });
  }

  std::string vendor() override {
    const std::uint32_t code = ADBC_INFO_VENDOR_NAME;
    const Reader info = stream_of([&](ArrowArrayStream* out, AdbcError* error) {
      return AdbcConnectionGetInfo(connection_.get(), &code, 1, out, error);
    });
    const Batch batch = next_of(*info);
    if (!batch || batch->num_rows() == 0) return "";
    const auto value =
        std::dynamic_pointer_cast<arrow::UnionScalar>(unwrap(batch->column(1)->GetScalar(0)));
    return value ? value->child_value()->ToString() : "";
  }

  std::int64_t execute(const std::string& sql) override {
    const auto statement = prepare(sql);
    std::int64_t changed = -1;
    call([&](AdbcError* error) {
      return AdbcStatementExecuteQuery(statement.get(), nullptr, &changed, error);
    });
    return changed;
  }

  Result read(const std::string& sql) override {
    auto statement = prepare(sql);
    Reader reader = stream_of([&](ArrowArrayStream* out, AdbcError* error) {
      return AdbcStatementExecuteQuery(statement.get(), out, nullptr, error);
    });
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
    call([&](AdbcError* error) {
      return (commits ? AdbcConnectionCommit : AdbcConnectionRollback)(connection_.get(), error);
    });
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

  template <typename Call>
  void call(Call adbc_call) const {
    if (const auto failure = failure_of(adbc_call)) fail_with(failure->state, failure->message);
  }

  template <typename Call>
  Reader stream_of(Call adbc_call) const {
    ArrowArrayStream stream{};
    call([&](AdbcError* error) { return adbc_call(&stream, error); });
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
    call([&](AdbcError* error) {
      return AdbcStatementNew(connection_.get(), statement.get(), error);
    });
    call([&](AdbcError* error) {
      return AdbcStatementSetSqlQuery(statement.get(), sql.c_str(), error);
    });
    return statement;
  }

  void set_autocommit(const char* value) const {
    call([&](AdbcError* error) {
      return AdbcConnectionSetOption(connection_.get(), ADBC_CONNECTION_OPTION_AUTOCOMMIT, value,
                                     error);
    });
  }

  void interrupt() const {
    failure_of([this](AdbcError* error) { return AdbcConnectionCancel(connection_.get(), error); });
  }

  // The driver takes the name as a pattern, so it may give more.
  std::vector<std::pair<TableName, Json>> objects(int depth, const std::string& name) const {
    const Reader reader = stream_of([&](ArrowArrayStream* out, AdbcError* error) {
      return AdbcConnectionGetObjects(connection_.get(), depth, nullptr, nullptr,
                                      name.empty() ? nullptr : name.c_str(), nullptr, nullptr, out,
                                      error);
    });
    std::vector<std::pair<TableName, Json>> found;
    while (const Batch catalogs = next_of(*reader)) {
      const auto schemas = nested_as_json(*catalogs->column(1), "schemas");
      const ColumnView view(*schemas);
      for (std::int64_t row = 0; row < schemas->length; ++row) {
        for (Json& schema : view.is_null(row) ? Json() : Json::parse(view.bytes(row))) {
          for (Json& table : schema["db_schema_tables"]) {
            if (name.empty() || table["table_name"] == name)
              found.emplace_back(TableName{schema["db_schema_name"].is_string()
                                               ? schema["db_schema_name"].get<std::string>()
                                               : "",
                                           table["table_name"]},
                                 table);
          }
        }
      }
    }
    return found;
  }

  std::shared_ptr<AdbcDatabase> database_ = new_handle(AdbcDatabaseRelease);
  std::shared_ptr<AdbcConnection> connection_ = new_handle(AdbcConnectionRelease);
  std::shared_ptr<void> on_cancel_;  // Last, so that it is the first to go.
};

}  // namespace

std::unique_ptr<Driver> open_adbc(const Settings& settings, const Context& context,
                                  Purpose purpose) {
  return std::make_unique<AdbcDriver>(settings, context, purpose);
}

}  // namespace floodmark::drivers
