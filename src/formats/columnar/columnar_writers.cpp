#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/ipc/writer.h>
#include <parquet/arrow/writer.h>

#include <arrow/compute/cast.h>
#include <arrow/datum.h>
#include <arrow/util/key_value_metadata.h>
#include "data/cells.h"
#include "data/geometry.h"
#include "data/sparse_batch.h"
#include "data/time_text.h"
#include "formats/columnar/variant.h"
#include "formats/row_writer.h"

namespace floodmark::files {
namespace {

// Parquet's writer marks a column as a geometry only if Arrow's type is this extension.
class WkbType : public arrow::ExtensionType {
 public:
  explicit WkbType(int srid) : ExtensionType(arrow::binary()), srid_(srid) {}

  std::string extension_name() const override { return "geoarrow.wkb"; }
  std::string Serialize() const override {
    return srid_ == 0 ? "{}" : fmt::format(R"({{"crs":"{}"}})", crs_of(srid_));
  }
  bool ExtensionEquals(const ExtensionType& other) const override {
    return other.Serialize() == Serialize();
  }
  std::shared_ptr<arrow::Array> MakeArray(std::shared_ptr<arrow::ArrayData> data) const override {
    return std::make_shared<arrow::ExtensionArray>(data);
  }
  arrow::Result<std::shared_ptr<DataType>> Deserialize(std::shared_ptr<DataType> /*storage*/,
                                                       const std::string& /*text*/) const override {
    return arrow::Status::NotImplemented("this type is only written");
  }

 private:
  int srid_;
};

// Extension types tell other programs which columns are UUIDs, JSON and geometries.
std::shared_ptr<arrow::DataType> file_type(const Type& type, const arrow::FieldVector& children) {
  switch (type.kind) {
    case kUuid: return arrow::extension::uuid();
    case kJson: return arrow::extension::json();
    case kGeometry: return std::make_shared<WkbType>(type.size);
    case kList: return arrow::list(children[0]);
    case kStruct: return arrow::struct_(children);
    case kMap:
      return std::make_shared<arrow::MapType>(children[0]->WithNullable(false), children[1]);
    default: return layout_of(type);
  }
}

arrow::FieldVector file_fields(const Schema& columns, const Fields& fields) {
  arrow::FieldVector result;
  for (const auto& [name, type] : columns) {
    const Field field = fields.empty() ? Field{{name}} : fields.at(result.size());
    auto layout = field.is_variant ? variant_layout()
                                   : file_type(type, file_fields(type.children, field.children));
    if (field.fixed_bytes > 0) layout = arrow::fixed_size_binary(field.fixed_bytes);
    result.push_back(arrow::field(
        field.names.at(0), layout, !field.is_required,
        field.id ? arrow::key_value_metadata({"PARQUET:field_id"}, {std::to_string(*field.id)})
                 : nullptr));
  }
  return result;
}

std::shared_ptr<arrow::Schema> file_layout(const Output& output) {
  return arrow::schema(file_fields(output.columns, output.fields));
}

void check_times(const arrow::ArrayData& values, const std::string& column) {
  const ColumnView view(values);
  for (std::int64_t row = 0; row < values.length; ++row) {
    if (!view.is_null(row) && view.integer(row) == kSecondsPerDay * kMicrosPerSecond)
      fail(ErrorKind::kData,
           "column \"{}\": Parquet and Arrow have no time 24:00. Make it text with --columns.",
           column);
  }
}

std::shared_ptr<arrow::ArrayData> relabelled(const arrow::ArrayData& values,
                                             const std::shared_ptr<arrow::DataType>& type,
                                             const std::string& column) {
  if (type->id() == arrow::Type::TIME64) check_times(values, column);
  if (type == variant_layout()) return encode_variants(values, column);
  if (type->id() == arrow::Type::FIXED_SIZE_BINARY && values.type->id() == arrow::Type::BINARY) {
    const auto fixed = arrow::compute::Cast(arrow::Datum(values.Copy()), type);
    if (!fixed.ok())
      fail(ErrorKind::kData, "column \"{}\" takes only values of {} bytes.", column,
           type->byte_width());
    return fixed->array();
  }
  auto copy = values.Copy();
  copy->type = type;
  for (int i = 0; i < type->num_fields(); ++i)
    copy->child_data[i] = relabelled(*values.child_data[i], type->field(i)->type(), column);
  return copy;
}

Batch relabelled(const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& layout) {
  arrow::ArrayDataVector arrays;
  for (int i = 0; i < batch.num_columns(); ++i)
    arrays.push_back(
        relabelled(*batch.column_data(i), layout->field(i)->type(), layout->field(i)->name()));
  return arrow::RecordBatch::Make(layout, batch.num_rows(), std::move(arrays));
}

arrow::Compression::type codec_of(Compression compression) {
  constexpr std::array kCodecs = {arrow::Compression::UNCOMPRESSED, arrow::Compression::GZIP,
                                  arrow::Compression::ZSTD};
  return kCodecs.at(static_cast<std::size_t>(compression));
}

// Building a dictionary takes many times its size, and all columns build theirs at once.
std::int64_t dictionary_bytes(std::size_t columns) {
  return static_cast<std::int64_t>(std::clamp<std::size_t>(
      (std::size_t{8} << 20) / std::max<std::size_t>(columns, 1), 1 << 11, 1 << 17));
}

class ParquetWriter : public RowWriter {
 public:
  explicit ParquetWriter(const Output& output) : RowWriter(output), layout_(file_layout(output)) {
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(arrow::system_memory_pool())
        ->compression(output.options.compression ? codec_of(*output.options.compression)
                                                 : arrow::Compression::SNAPPY)
        ->enable_store_decimal_as_integer()
        ->dictionary_pagesize_limit(dictionary_bytes(output.columns.size()))
        ->data_pagesize(1 << 18);
    writer_ = must(parquet::arrow::FileWriter::Open(*layout_, arrow::system_memory_pool(), stream(),
                                                    properties.build()));
  }

  // A row group stays in memory until it is full. It has an overhead per column, so a wide table
  // gets larger groups.
  void write(const arrow::RecordBatch& batch, std::int64_t /*first_row*/) override {
    constexpr std::int64_t kGroupBytes = std::int64_t{32} << 20;
    constexpr std::int64_t kBytesPerColumn = std::int64_t{16} << 10;
    if (group_bytes_ >= std::max(kGroupBytes, batch.num_columns() * kBytesPerColumn)) {
      must(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    group_bytes_ += columnar_bytes(batch);
    must(writer_->WriteRecordBatch(*relabelled(batch, layout_)));
  }

 private:
  void end() override { must(writer_->Close()); }

  std::shared_ptr<arrow::Schema> layout_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::int64_t group_bytes_ = 0;
};

class ArrowWriter : public RowWriter {
 public:
  explicit ArrowWriter(const Output& output) : RowWriter(output), layout_(file_layout(output)) {
    auto settings = arrow::ipc::IpcWriteOptions::Defaults();
    if (output.options.compression == Compression::kZstd)
      settings.codec = must(arrow::util::Codec::Create(arrow::Compression::ZSTD));
    writer_ = must(arrow::ipc::MakeFileWriter(stream(), layout_, settings));
  }

  void write(const arrow::RecordBatch& batch, std::int64_t /*first_row*/) override {
    must(writer_->WriteRecordBatch(*relabelled(batch, layout_)));
  }

 private:
  void end() override { must(writer_->Close()); }

  std::shared_ptr<arrow::Schema> layout_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<RowWriter> create_columnar_writer(const Output& output) {
  if (output.options.format == Format::kParquet) return std::make_unique<ParquetWriter>(output);
  return std::make_unique<ArrowWriter>(output);
}

}  // namespace floodmark::files
