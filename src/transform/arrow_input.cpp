#include "transform/arrow_input.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/failure.h"
#include "data/time_text.h"
#include "transform/json_text.h"

namespace floodmark {
namespace {

// Returns the name of an extension type that Arrow does not know.
std::string tag_of(const arrow::Field& field) {
  return field.HasMetadata() ? field.metadata()->Get("ARROW:extension:name").ValueOr("") : "";
}

bool becomes_json(const arrow::DataType& type) {
  return arrow::is_list_like(type.id()) || type.id() == arrow::Type::STRUCT;
}

std::shared_ptr<arrow::Array> cast_to(const arrow::Array& values,
                                      const std::shared_ptr<arrow::DataType>& type,
                                      const std::string& column) {
  auto cast = arrow::compute::Cast(values, type);
  // The cause is quoted, since it shows the value, which a run with masks must leave out.
  if (!cast.ok())
    fail(ErrorKind::kData,
         "column \"{}\" cannot be kept exactly: '{}'. Leave it out with --sql-exclude-columns.",
         column, cast.status().message());
  return *std::move(cast);
}

std::shared_ptr<arrow::ArrayData> as_intervals(const arrow::Array& durations,
                                               const Column& column) {
  const auto nanos = cast_to(durations, arrow::duration(arrow::TimeUnit::NANO), column.name);
  const ColumnView view(*nanos->data());
  ColumnBuilder intervals(column.type);
  for (std::int64_t row = 0; row < nanos->length(); ++row)
    view.is_null(row) ? intervals.append_null()
                      : intervals.append_fixed(Interval{.nanos = view.integer(row)});
  return intervals.finish();
}

}  // namespace

Type type_of(const arrow::DataType& type, const std::string& column, Nested nested) {
  using Id = arrow::Type;
  const Id::type id = type.id();
  if (arrow::is_signed_integer(id)) return Type::integer(type.bit_width());
  if (arrow::is_unsigned_integer(id))
    return id == Id::UINT64 ? Type::decimal(20, 0) : Type::integer(2 * type.bit_width());
  if (arrow::is_floating(id)) return Type::floating(std::max(type.bit_width(), 32));
  if (arrow::is_string(id) || id == Id::STRING_VIEW) return Type::of(kText);
  if (arrow::is_binary(id) || id == Id::BINARY_VIEW || id == Id::FIXED_SIZE_BINARY)
    return Type::of(kBinary);
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type)) {
    const int scale = std::max(decimal->scale(), 0);
    return Type::decimal(std::max(decimal->precision() - decimal->scale(), 0) + scale, scale);
  }
  if (const auto* time = dynamic_cast<const arrow::TimestampType*>(&type)) {
    return {.kind = time->timezone().empty() ? kTimestamp : kTimestampTz,
            .size = time->unit() == arrow::TimeUnit::NANO ? kNanosecondDigits : kMicrosecondDigits};
  }
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(&type)) {
    if (extension->extension_name() == "arrow.uuid") return Type::of(kUuid);
    if (extension->extension_name() == "arrow.bool8") return Type::of(kBoolean);
    return extension->extension_name() == "arrow.json"
               ? Type::of(kJson)
               : type_of(*extension->storage_type(), column, nested);
  }
  if (nested == Nested::kAsJson && becomes_json(type)) return Type::of(kJson);
  switch (id) {
    case Id::NA: return Type::of(kUntyped);
    case Id::BOOL: return Type::of(kBoolean);
    case Id::DATE32:
    case Id::DATE64: return Type::of(kDate);
    case Id::TIME32:
    case Id::TIME64: return Type::of(kTime);
    case Id::DURATION:
    case Id::INTERVAL_MONTH_DAY_NANO: return Type::of(kInterval);
    case Id::DICTIONARY:
      return type_of(*static_cast<const arrow::DictionaryType&>(type).value_type(), column, nested);
    default:
      refuse(
          "column \"{}\" is of Arrow type {}, which cannot be written. Convert it first, for "
          "example to JSON text.",
          column, type.ToString());
  }
}

Schema columns_of(const arrow::Schema& schema, Nested nested) {
  Schema columns;
  for (const auto& field : schema.fields()) {
    if (tag_of(*field) == "pandas.period")
      refuse(
          "column \"{}\" holds pandas periods, which are stored as bare numbers. Convert it to "
          "timestamps first.",
          field->name());
    columns.push_back({field->name(), tag_of(*field) == "arrow.uuid"
                                          ? Type::of(kUuid)
                                          : type_of(*field->type(), field->name(), nested)});
  }
  return columns;
}

std::shared_ptr<arrow::ArrayData> in_layout(const std::shared_ptr<arrow::Array>& values,
                                            const Column& column) {
  if (values->type_id() == arrow::Type::EXTENSION)
    return in_layout(static_cast<const arrow::ExtensionArray&>(*values).storage(), column);
  if (becomes_json(*values->type())) return nested_as_json(*values, column.name);
  if (values->type_id() == arrow::Type::DURATION) return as_intervals(*values, column);
  const auto layout = layout_of(column.type);
  // Arrow cannot decode a dictionary of views, which Polars makes.
  if (const auto* coded = dynamic_cast<const arrow::DictionaryArray*>(values.get())) {
    const auto data = coded->data()->Copy();
    data->type = arrow::dictionary(coded->indices()->type(), layout);
    data->dictionary = in_layout(coded->dictionary(), column);
    return cast_to(*arrow::MakeArray(data), layout, column.name)->data();
  }
  return (values->type()->Equals(*layout) ? values : cast_to(*values, layout, column.name))->data();
}

ArrowInput::ArrowInput(arrow::RecordBatchReader& reader, Nested nested)
    : reader_(reader),
      columns_(columns_of(*reader.schema(), nested)),
      layout_(layout_of(typed(columns_))) {}

Batch ArrowInput::next() {
  Batch batch;
  if (const arrow::Status status = reader_.ReadNext(&batch); !status.ok()) {
    fail(ErrorKind::kSource, "the Arrow stream failed: {}", status.message());
  }
  if (!batch) return nullptr;
  if (!batch->schema()->Equals(*reader_.schema()))
    fail(ErrorKind::kSource, "a batch does not match the schema of its Arrow stream.");
  arrow::ArrayDataVector arrays;
  for (const Column& column : columns_)
    arrays.push_back(in_layout(batch->column(static_cast<int>(arrays.size())), column));
  return arrow::RecordBatch::Make(layout_, batch->num_rows(), std::move(arrays));
}

}  // namespace floodmark
