#include "transform/arrow_input.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>
#include "base/failure.h"
#include "data/geometry.h"
#include "data/time_text.h"
#include "transform/cast.h"

namespace floodmark {
namespace {

// Returns the name of a field's extension type and its metadata, whether or not Arrow knows it.
std::pair<std::string, std::string> tag_of(const arrow::Field& field) {
  if (const auto* known = dynamic_cast<const arrow::ExtensionType*>(field.type().get()))
    return {known->extension_name(), known->Serialize()};
  if (!field.HasMetadata()) return {};
  return {field.metadata()->Get("ARROW:extension:name").ValueOr(""),
          field.metadata()->Get("ARROW:extension:metadata").ValueOr("")};
}

// A geometry whose coordinate system has no SRID stays binary.
Type geometry_with(const std::string& metadata) {
  const auto json = nlohmann::json::parse(metadata, nullptr, false);
  const nlohmann::json crs = json.contains("crs") ? json["crs"] : nullptr;
  const auto srid =
      crs.is_null() ? 0 : srid_of(crs.is_string() ? crs.get<std::string>() : crs.dump());
  return srid ? Type{kGeometry, *srid} : Type::of(kBinary);
}

bool is_sequence(const arrow::DataType& type) {
  return arrow::is_list_like(type.id()) || arrow::is_list_view(type.id());
}

// Parquet's reader gives a map whose keys are marked optional as a list of its entries.
bool is_map(const arrow::DataType& sequence) {
  const arrow::Field& item = *sequence.field(0);
  return sequence.id() == arrow::Type::MAP ||
         (item.name() == "key_value" && item.type()->id() == arrow::Type::STRUCT &&
          item.type()->num_fields() == 2);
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

Type type_of(const arrow::Field& field, const std::string& column, int depth);

Type nested_type_of(const arrow::DataType& type, const std::string& column, int depth) {
  if (depth == kMaxTypeDepth)
    refuse("column \"{}\" is nested more than {} deep.", column, kMaxTypeDepth);
  const bool has_keys = is_sequence(type) && is_map(type);
  Schema children;
  for (const auto& field : (has_keys ? *type.field(0)->type() : type).fields())
    children.push_back({field->name(), type_of(*field, column, depth + 1)});
  if (has_keys) return Type::map(children[0].type, children[1].type);
  return is_sequence(type) ? Type::list(children[0].type) : Type::structure(children);
}

Type type_of(const arrow::DataType& type, const std::string& column, int depth) {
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
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(&type))
    return type_of(*extension->storage_type(), column, depth);
  if (is_sequence(type) || id == Id::STRUCT) return nested_type_of(type, column, depth);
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
      return type_of(*static_cast<const arrow::DictionaryType&>(type).value_type(), column, depth);
    default:
      refuse(
          "column \"{}\" is of Arrow type {}, which cannot be written. Convert it first, for "
          "example to JSON text.",
          column, type.ToString());
  }
}

Type type_of(const arrow::Field& field, const std::string& column, int depth) {
  const auto [tag, metadata] = tag_of(field);
  if (tag == "pandas.period")
    refuse(
        "column \"{}\" holds pandas periods, which are stored as bare numbers. Convert it to "
        "timestamps first.",
        column);
  if (tag == "arrow.uuid") return Type::of(kUuid);
  if (tag == "arrow.bool8") return Type::of(kBoolean);
  if (tag == "arrow.json") return Type::of(kJson);
  return tag == "geoarrow.wkb" ? geometry_with(metadata) : type_of(*field.type(), column, depth);
}

// Only the items of this array's rows are converted, and a NULL row gets none.
template <typename List>
std::pair<std::shared_ptr<arrow::Buffer>, std::shared_ptr<arrow::Array>> flattened(
    const arrow::Array& values) {
  const auto& list = static_cast<const List&>(values);
  Bytes offsets;
  std::int64_t end = 0;
  offsets.append_value<std::int32_t>(0);
  for (std::int64_t row = 0; row < list.length(); ++row)
    offsets.append_value(
        static_cast<std::int32_t>(end += list.IsValid(row) ? list.value_length(row) : 0));
  if (!std::in_range<std::int32_t>(end))
    fail(ErrorKind::kData, "a list has more than 2 billion elements.");
  return {offsets.release(), unwrap(list.Flatten())};
}

auto flattened(const arrow::Array& values) {
  switch (values.type_id()) {
    case arrow::Type::LARGE_LIST: return flattened<arrow::LargeListArray>(values);
    case arrow::Type::FIXED_SIZE_LIST: return flattened<arrow::FixedSizeListArray>(values);
    case arrow::Type::LIST_VIEW: return flattened<arrow::ListViewArray>(values);
    case arrow::Type::LARGE_LIST_VIEW: return flattened<arrow::LargeListViewArray>(values);
    default: return flattened<arrow::ListArray>(values);
  }
}

arrow::ArrayDataVector fields_in_layout(const arrow::Array& values, const Column& column) {
  const auto& parent = static_cast<const arrow::StructArray&>(values);
  arrow::ArrayDataVector fields;
  for (const Column& child : column.type.children)
    fields.push_back(in_layout(unwrap(parent.GetFlattenedField(static_cast<int>(fields.size()))),
                               {column.name, child.type}));
  return fields;
}

std::shared_ptr<arrow::ArrayData> nested_in_layout(const arrow::Array& values,
                                                   const Column& column) {
  const auto layout = layout_of(column.type);
  const std::int64_t rows = values.length();
  const std::int64_t nulls = values.null_count();
  const auto validity = validity_of(*values.data());
  if (column.type.kind == kStruct)
    return arrow::ArrayData::Make(layout, rows, {validity}, fields_in_layout(values, column),
                                  nulls);
  const auto [offsets, items] = flattened(values);
  if (column.type.kind == kList)
    return arrow::ArrayData::Make(layout, rows, {validity, offsets},
                                  {in_layout(items, {column.name, column.type.children[0].type})},
                                  nulls);
  const arrow::ArrayDataVector parts = fields_in_layout(*items, column);
  if (parts[0]->GetNullCount() > 0)
    fail(ErrorKind::kData,
         "column \"{}\" has a map with a NULL key. Leave it out with --sql-exclude-columns.",
         column.name);
  return arrow::ArrayData::Make(
      layout, rows, {validity, offsets},
      {arrow::ArrayData::Make(layout->field(0)->type(), items->length(), {nullptr}, parts, 0)},
      nulls);
}

}  // namespace

Column column_of(const arrow::Field& field) {
  return {field.name(), type_of(field, field.name(), 0)};
}

Schema columns_of(const arrow::Schema& schema) {
  Schema columns;
  for (const auto& field : schema.fields()) columns.push_back(column_of(*field));
  return columns;
}

std::shared_ptr<arrow::ArrayData> in_layout(const std::shared_ptr<arrow::Array>& values,
                                            const Column& column) {
  if (values->type_id() == arrow::Type::EXTENSION)
    return in_layout(static_cast<const arrow::ExtensionArray&>(*values).storage(), column);
  if (is_sequence(*values->type()) || values->type_id() == arrow::Type::STRUCT)
    return nested_in_layout(*values, column);
  if (column.type.kind == kGeometry)
    return cast(in_layout(values, {column.name, Type::of(kBinary)}), Type::of(kBinary), column, 0);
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

ArrowInput::ArrowInput(arrow::RecordBatchReader& reader)
    : reader_(reader),
      columns_(columns_of(*reader.schema())),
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
