#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/ipc/writer.h>
#include <parquet/arrow/writer.h>

#include "data/cells.h"
#include "data/sparse_batch.h"
#include "data/time_text.h"
#include "formats/row_writer.h"

namespace floodmark::files {
namespace {

// Extension types tell other programs which columns are UUIDs and JSON.
std::shared_ptr<arrow::Schema> file_layout(const Schema& columns) {
  arrow::FieldVector fields;
  for (const auto& [name, type] : columns) {
    auto layout = type.kind == kUuid ? arrow::extension::uuid() : layout_of(type);
    fields.push_back(arrow::field(name, type.kind == kJson ? arrow::extension::json() : layout));
  }
  return arrow::schema(std::move(fields));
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

Batch relabelled(const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& layout) {
  arrow::ArrayDataVector arrays = batch.column_data();
  for (int i = 0; i < batch.num_columns(); ++i) {
    if (arrays[i]->type->id() == arrow::Type::TIME64)
      check_times(*arrays[i], layout->field(i)->name());
    arrays[i] = arrays[i]->Copy();
    arrays[i]->type = layout->field(i)->type();
  }
  return arrow::RecordBatch::Make(layout, batch.num_rows(), std::move(arrays));
}

arrow::Compression::type codec_of(Compression compression) {
  constexpr std::array kCodecs = {arrow::Compression::UNCOMPRESSED, arrow::Compression::GZIP,
                                  arrow::Compression::ZSTD};
  return kCodecs.at(static_cast<std::size_t>(compression));
}

class ParquetWriter : public RowWriter {
 public:
  explicit ParquetWriter(const Output& output)
      : RowWriter(output), layout_(file_layout(output.columns)) {
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(arrow::system_memory_pool())
        ->compression(output.options.compression ? codec_of(*output.options.compression)
                                                 : arrow::Compression::SNAPPY)
        ->enable_store_decimal_as_integer()
        ->dictionary_pagesize_limit(1 << 17)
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
  explicit ArrowWriter(const Output& output)
      : RowWriter(output), layout_(file_layout(output.columns)) {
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
