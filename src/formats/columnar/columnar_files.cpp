// Parquet and Arrow IPC, which name their own types.
#include <arrow/ipc/reader.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>

#include <numeric>

#include "formats/columnar/parquet_maps.h"
#include "formats/columnar/parquet_times.h"
#include "formats/text_input.h"
#include "storage/spool.h"
#include "transform/arrow_input.h"
#include "transform/cast.h"

namespace floodmark::files {
namespace {

using Reader = std::shared_ptr<arrow::RecordBatchReader>;

// Checks each batch, since Arrow trusts a file's offsets, and gives it out in slices of bounded
// size.
class Checked : public arrow::RecordBatchReader {
 public:
  Checked(const Input& input, Reader reader, std::shared_ptr<void> owner)
      : input_(input), owner_(std::move(owner)), reader_(std::move(reader)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return reader_->schema(); }

  arrow::Status ReadNext(Batch* slice) override {
    while (!batch_ || taken_ == batch_->num_rows()) {
      input_.must(read_whole());
      if (!batch_) break;
      input_.must(batch_->ValidateFull());
      taken_ = 0;
      rows_a_slice_ = std::clamp<std::int64_t>(
          batch_->num_rows() / (1 + arrow::util::TotalBufferSize(*batch_) / (2 * kBatchBytes)), 1,
          kBatchRows);
    }
    *slice = batch_ ? batch_->Slice(taken_, rows_a_slice_) : nullptr;
    if (batch_) taken_ += (*slice)->num_rows();
    return arrow::Status::OK();
  }

 private:
  arrow::Status read_whole() {
    try {
      return reader_->ReadNext(&batch_);
    } catch (const parquet::ParquetException& error) {
      return arrow::Status::IOError(error.what());
    }
  }

  const Input& input_;
  std::shared_ptr<void> owner_;
  Reader reader_;
  Batch batch_;
  std::int64_t taken_ = 0;
  std::int64_t rows_a_slice_ = 0;
};

class ColumnarFile : public TableFile {
 public:
  explicit ColumnarFile(Input input) : input_(std::move(input)) {}

  const Schema& columns() const override { return columns_; }
  std::unique_ptr<BatchStream> read(const Schema& wanted) override {
    std::vector<int> positions;
    std::map<std::string, Stored> stored;
    for (const Column& column : wanted) stored[column.name];
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto found = stored.find(columns_[i].name);
      if (found == stored.end()) continue;
      found->second = {static_cast<int>(positions.size()), columns_[i]};
      positions.push_back(static_cast<int>(i));
    }
    const auto reader = open(positions);
    const auto is_same = [&](int position, const std::shared_ptr<arrow::Field>& field) {
      return field->Equals(fields_[position]);
    };
    if (!std::ranges::equal(positions, reader->schema()->fields(), is_same))
      fail(ErrorKind::kData, "{}: its columns changed during the run.", input_.name);
    return std::make_unique<Rows>(input_, reader, stored, wanted);
  }

 protected:
  // It has the columns at these positions, which ascend.
  virtual std::shared_ptr<Checked> open(const std::vector<int>& positions) = 0;

  const Input& input() const { return input_; }
  void describe(const arrow::Schema& schema) {
    fields_ = schema.fields();
    columns_ = columns_of(schema, Nested::kAsJson);
    Names names = names_of(columns_);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i].empty()) names[i] = fmt::format("column{}", i + 1);
    }
    names = numbered_repeats(std::move(names));
    for (std::size_t i = 0; i < names.size(); ++i) columns_[i].name = names[i];
  }

  // Both formats must be read out of order, so one that is compressed as a whole is unpacked first.
  void unpack() {
    if (compression_of(input_.name) == Compression::kNone) return;
    const auto spool = std::make_shared<Spool>();
    const auto stream = decompressed(input_);
    for (std::shared_ptr<arrow::Buffer> piece;
         (piece = input_.must(stream->Read(kBatchBytes)))->size() > 0;)
      spool->append(std::string_view(*piece));
    input_.open = [spool] { return spool->open(); };
  }

 private:
  // A column as the file has it, and its position in the batches that are read.
  struct Stored {
    int position = 0;
    Column column;
  };

  class Rows : public BatchStream {
   public:
    Rows(const Input& input, std::shared_ptr<Checked> reader, std::map<std::string, Stored> stored,
         Schema wanted)
        : input_(input),
          reader_(std::move(reader)),
          stored_(std::move(stored)),
          wanted_(std::move(wanted)) {}

    Batch next() override {
      try {
        const Batch batch = input_.must(reader_->Next());
        if (!batch) return nullptr;
        arrow::ArrayDataVector arrays;
        for (const Column& column : wanted_) {
          const auto& [position, stored] = stored_.at(column.name);
          arrays.push_back(
              cast(in_layout(batch->column(position), stored), stored.type, column, position_));
        }
        position_ += batch->num_rows();
        return arrow::RecordBatch::Make(layout_of(typed(wanted_)), batch->num_rows(),
                                        std::move(arrays));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kData) throw;
        fail(ErrorKind::kData, "{}: {}", input_.name, error.what());
      }
    }

   private:
    const Input& input_;
    std::shared_ptr<Checked> reader_;
    std::map<std::string, Stored> stored_;
    Schema wanted_;
    std::int64_t position_ = 0;
  };

  Input input_;
  arrow::FieldVector fields_;
  Schema columns_;
};

class ParquetFile : public ColumnarFile {
 public:
  explicit ParquetFile(Input given) : ColumnarFile(std::move(given)) {
    unpack();
    auto reader = open_file();
    try {
      times_ = ParquetTimes(input(), *reader->parquet_reader());
    } catch (const parquet::ParquetException& error) {
      input().must(arrow::Status::IOError(error.what()));
    }
    if (times_.int96_unit() != reader->properties().coerce_int96_timestamp_unit())
      reader = open_file();
    const parquet::SchemaDescriptor& leaves = *reader->parquet_reader()->metadata()->schema();
    for (int i = 0; i < leaves.num_columns(); ++i)
      leaves_[leaves.group_node()->FieldIndex(*leaves.GetColumnRoot(i))].push_back(i);
    std::shared_ptr<arrow::Schema> schema;
    input().must(reader->GetSchema(&schema));
    if (std::cmp_not_equal(leaves_.size(), schema->num_fields()))
      fail(ErrorKind::kData, "{} is damaged: a struct in it has no fields.", input().name);
    std::vector<int> all(leaves_.size());
    std::iota(all.begin(), all.end(), 0);
    describe(*corrected_schema(*schema, all));
  }

 private:
  std::shared_ptr<parquet::arrow::FileReader> open_file() const {
    parquet::ReaderProperties bytes(arrow::system_memory_pool());
    bytes.enable_buffered_stream();
    bytes.set_buffer_size(1 << 18);
    bytes.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties rows;
    rows.set_pre_buffer(false);
    rows.set_arrow_extensions_enabled(true);
    rows.set_coerce_int96_timestamp_unit(times_.int96_unit());
    parquet::arrow::FileReaderBuilder builder;
    input().must(builder.Open(input().open(), bytes));
    describe_lax_maps_as_lists(*builder.raw_reader()->metadata());
    return input().must(
        builder.memory_pool(arrow::system_memory_pool())->properties(rows)->Build());
  }

  std::shared_ptr<arrow::Schema> corrected_schema(const arrow::Schema& read,
                                                  const std::vector<int>& positions) const {
    arrow::FieldVector fields = read.fields();
    for (std::size_t i = 0; i < std::min(fields.size(), positions.size()); ++i)
      fields[i] =
          fields[i]->WithType(times_.type_of(leaves_.at(positions[i])[0], fields[i]->type()));
    return arrow::schema(std::move(fields));
  }

  Reader with_corrected_times(const Reader& rows, const std::vector<int>& positions) const {
    const auto schema = corrected_schema(*rows->schema(), positions);
    const auto next = [this, rows, positions, schema]() -> arrow::Result<Batch> {
      ARROW_ASSIGN_OR_RAISE(const Batch batch, rows->Next());
      if (!batch) return Batch();
      arrow::ArrayDataVector arrays = batch->column_data();
      for (std::size_t i = 0; i < arrays.size(); ++i) {
        try {
          int leaf = leaves_.at(positions[i])[0];
          arrays[i] = times_.corrected(arrays[i], leaf);
        } catch (const BadValue& cause) {
          fail(ErrorKind::kData, "column \"{}\": {}. Leave it out with --sql-exclude-columns.",
               columns()[positions[i]].name, cause.what());
        }
      }
      return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(arrays));
    };
    return input().must(
        arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next), schema));
  }

  std::shared_ptr<Checked> open(const std::vector<int>& positions) override {
    const auto reader = open_file();
    const auto metadata = reader->parquet_reader()->metadata();
    std::vector<int> leaves;
    for (const int position : positions)
      std::ranges::copy(leaves_.at(position), std::back_inserter(leaves));
    std::vector<int> groups;
    std::int64_t row_bytes = 1;
    for (int i = 0; i < metadata->num_row_groups(); ++i) {
      groups.push_back(i);
      const auto group = metadata->RowGroup(i);
      row_bytes = std::max(row_bytes,
                           group->total_byte_size() / std::max<std::int64_t>(group->num_rows(), 1));
    }
    // A dictionary hides how large the values are, so there is a limit on the rows too.
    reader->set_batch_size(std::clamp<std::int64_t>(kBatchBytes / row_bytes, 1, 8192));
    const Reader rows = input().must(reader->GetRecordBatchReader(groups, leaves));
    return std::make_shared<Checked>(input(), with_corrected_times(rows, positions), reader);
  }

  ParquetTimes times_;
  std::map<int, std::vector<int>> leaves_;  // By the position of their column.
};

class ArrowFile : public ColumnarFile {
 public:
  explicit ArrowFile(Input given) : ColumnarFile(std::move(given)) {
    unpack();
    describe(*ArrowFile::open({})->schema());
  }

 private:
  // As a file with an index at its end, or as a plain stream. No positions stand for all.
  std::shared_ptr<Checked> open(const std::vector<int>& positions) override {
    const auto file = input().open();
    const std::int64_t size = input().must(file->GetSize());
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = arrow::system_memory_pool();
    options.included_fields = positions;
    if (input().must(file->ReadAt(0, std::min<std::int64_t>(size, 6)))->ToString() != "ARROW1") {
      const auto stream = input().must(arrow::io::RandomAccessFile::GetStream(file, 0, size));
      return std::make_shared<Checked>(
          input(), input().must(arrow::ipc::RecordBatchStreamReader::Open(stream, options)),
          nullptr);
    }
    const auto reader = input().must(arrow::ipc::RecordBatchFileReader::Open(file, options));
    auto batches =
        arrow::MakeFunctionIterator([reader, next = 0]() mutable -> arrow::Result<Batch> {
          return next < reader->num_record_batches() ? reader->ReadRecordBatch(next++) : Batch();
        });
    return std::make_shared<Checked>(input(),
                                     input().must(arrow::RecordBatchReader::MakeFromIterator(
                                         std::move(batches), reader->schema())),
                                     nullptr);
  }
};

}  // namespace

std::unique_ptr<TableFile> open_parquet(Input input) {
  return std::make_unique<ParquetFile>(std::move(input));
}
std::unique_ptr<TableFile> open_arrow(Input input) {
  return std::make_unique<ArrowFile>(std::move(input));
}

}  // namespace floodmark::files
