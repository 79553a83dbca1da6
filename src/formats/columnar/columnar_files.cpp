// Reads Parquet and Arrow IPC files, which declare their own types.
#include <arrow/ipc/reader.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>

#include <numeric>

#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>
#include "data/number_text.h"
#include "formats/columnar/parquet_geometry.h"
#include "formats/columnar/parquet_maps.h"
#include "formats/columnar/parquet_times.h"
#include "formats/text_input.h"
#include "storage/spool.h"
#include "transform/arrow_input.h"
#include "transform/cast.h"

namespace floodmark::files {
namespace {

using Reader = std::shared_ptr<arrow::RecordBatchReader>;

struct OpenedFile {
  std::shared_ptr<void> owner;  // This must outlive `batches`.
  Reader batches;
};

// Holds a column's position in the batches that Arrow reads, and its type in the file.
struct StoredColumn {
  int position = 0;
  Column column;
};

class ColumnarRows : public BatchStream {
 public:
  ColumnarRows(const Input& input, OpenedFile file, std::map<std::string, StoredColumn> stored,
               Schema wanted)
      : input_(input),
        file_(std::move(file)),
        stored_(std::move(stored)),
        wanted_(std::move(wanted)) {}

  Batch next() override {
    try {
      const Batch batch = next_slice();
      input_.context.cancel.throw_if_cancelled();
      if (!batch) return nullptr;
      arrow::ArrayDataVector arrays;
      for (const Column& column : wanted_) {
        auto [position, stored] = stored_.at(column.name);
        // As binary, a geometry is the file's own bytes.
        if (stored.type.kind == kGeometry && column.type.kind == kBinary) stored.type = column.type;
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
  // Validates each batch, since Arrow trusts a file's offsets, and cuts it to a bounded size.
  Batch next_slice() {
    while (!batch_ || taken_ == batch_->num_rows()) {
      try {
        input_.must(file_.batches->ReadNext(&batch_));
      } catch (const parquet::ParquetException& error) {
        input_.must(arrow::Status::IOError(error.what()));
      }
      if (!batch_) return nullptr;
      input_.must(batch_->ValidateFull());
      taken_ = 0;
      slice_rows_ = std::clamp<std::int64_t>(
          batch_->num_rows() / (1 + arrow::util::TotalBufferSize(*batch_) / (2 * kBatchBytes)), 1,
          kBatchRows);
    }
    Batch slice = batch_->Slice(taken_, slice_rows_);
    taken_ += slice->num_rows();
    return slice;
  }

  const Input& input_;
  OpenedFile file_;
  std::map<std::string, StoredColumn> stored_;
  Schema wanted_;
  Batch batch_;
  std::int64_t taken_ = 0;
  std::int64_t slice_rows_ = 0;
  std::int64_t position_ = 0;
};

class ColumnarFile : public TableFile {
 public:
  // Both formats need random access, so a file that is compressed as a whole is unpacked first.
  explicit ColumnarFile(Input input) : input_(std::move(input)) {
    if (compression_of(input_.name) == Compression::kNone) return;
    const auto spool = std::make_shared<Spool>();
    const auto stream = decompressed(input_);
    for (std::shared_ptr<arrow::Buffer> piece;
         (piece = input_.must(stream->Read(kBatchBytes)))->size() > 0;)
      spool->append(std::string_view(*piece));
    input_.open = [spool] { return spool->open(); };
  }

  const Schema& columns() const override { return columns_; }
  std::unique_ptr<BatchStream> read(const Schema& wanted) override {
    return read_from(wanted, std::bind_front(&ColumnarFile::open, this));
  }

 protected:
  std::unique_ptr<BatchStream> read_from(
      const Schema& wanted, const std::function<OpenedFile(const std::vector<int>&)>& open) {
    std::vector<int> positions;
    std::map<std::string, StoredColumn> stored;
    for (const Column& column : wanted) stored[column.name];
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto found = stored.find(columns_[i].name);
      if (found == stored.end()) continue;
      found->second = {static_cast<int>(positions.size()), columns_[i]};
      positions.push_back(static_cast<int>(i));
    }
    const OpenedFile file = open(positions);
    const auto is_same = [&](int position, const std::shared_ptr<arrow::Field>& field) {
      return field->Equals(fields_[position]);
    };
    if (!std::ranges::equal(positions, file.batches->schema()->fields(), is_same))
      fail(ErrorKind::kData, "{}: its columns changed during the run.", input_.name);
    return std::make_unique<ColumnarRows>(input_, file, stored, wanted);
  }

  // Opens the columns at these positions, which must ascend.
  virtual OpenedFile open(const std::vector<int>& positions) = 0;

  void describe(const arrow::Schema& schema) {
    fields_ = schema.fields();
    columns_ = columns_of(schema);
    Names names = names_of(columns_);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i].empty()) names[i] = fmt::format("column{}", i + 1);
    }
    names = numbered_repeats(std::move(names));
    for (std::size_t i = 0; i < names.size(); ++i) columns_[i].name = names[i];
  }

  void retype(int position, const Type& type) { columns_.at(position).type = type; }

  Input input_;

 private:
  arrow::FieldVector fields_;
  Schema columns_;
};

// `read` is the field from which Arrow gave this column.
Field field_of(const arrow::Field& read, const Column& column) {
  Field field{{column.name}};
  const std::string id =
      read.HasMetadata() ? read.metadata()->Get("PARQUET:field_id").ValueOr("") : "";
  if (const auto number = try_parse_integer(id); number >= 0) field.id = static_cast<int>(*number);
  const arrow::DataType* type = read.type().get();
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type))
    type = extension->storage_type().get();
  if (column.type.kind == kMap) type = type->field(0)->type().get();
  for (const Column& child : column.type.children)
    field.children.push_back(
        field_of(*type->field(static_cast<int>(field.children.size())), child));
  return field;
}

class ParquetFile : public ColumnarFile {
 public:
  explicit ParquetFile(Input given) : ColumnarFile(std::move(given)) {
    auto reader = open_file();
    try {
      times_ = ParquetTimes(input_, *reader->parquet_reader());
    } catch (const parquet::ParquetException& error) {
      input_.must(arrow::Status::IOError(error.what()));
    }
    if (times_.int96_unit() != reader->properties().coerce_int96_timestamp_unit())
      reader = open_file();
    const parquet::SchemaDescriptor& leaves = *reader->parquet_reader()->metadata()->schema();
    for (int i = 0; i < leaves.num_columns(); ++i)
      leaves_[leaves.group_node()->FieldIndex(*leaves.GetColumnRoot(i))].push_back(i);
    std::shared_ptr<arrow::Schema> schema;
    input_.must(reader->GetSchema(&schema));
    if (std::cmp_not_equal(leaves_.size(), schema->num_fields()))
      fail(ErrorKind::kData, "{} is damaged: a struct in it has no fields.", input_.name);
    std::vector<int> all(leaves_.size());
    std::iota(all.begin(), all.end(), 0);
    describe(*corrected_schema(*schema, all));
    for (const auto& [position, own] : leaves_) {
      if (const auto srid = srid_in(*reader->parquet_reader()->metadata(), own[0]))
        retype(position, {kGeometry, *srid});
    }
    const auto metadata = reader->parquet_reader()->metadata();
    facts_.writer = metadata->created_by();
    for (const int i : all)
      facts_.fields.push_back(field_of(*schema->field(i), ColumnarFile::columns()[i]));
    for (int i = 0; i < metadata->num_row_groups(); ++i)
      facts_.group_rows.push_back(metadata->RowGroup(i)->num_rows());
  }

  const ParquetFacts* parquet() const override { return &facts_; }
  std::unique_ptr<BatchStream> read_groups(const Schema& wanted,
                                           const std::vector<int>& groups) override {
    return read_from(
        wanted, [&](const std::vector<int>& positions) { return open_groups(positions, groups); });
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
    input_.must(builder.Open(input_.open(), bytes));
    describe_lax_maps_as_lists(*builder.raw_reader()->metadata());
    return input_.must(builder.memory_pool(arrow::system_memory_pool())->properties(rows)->Build());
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
    return input_.must(
        arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next), schema));
  }

  OpenedFile open(const std::vector<int>& positions) override {
    std::vector<int> groups(facts_.group_rows.size());
    std::iota(groups.begin(), groups.end(), 0);
    return open_groups(positions, groups);
  }

  OpenedFile open_groups(const std::vector<int>& positions, const std::vector<int>& groups) {
    const auto reader = open_file();
    const auto metadata = reader->parquet_reader()->metadata();
    std::vector<int> leaves;
    for (const int position : positions)
      std::ranges::copy(leaves_.at(position), std::back_inserter(leaves));
    if (std::cmp_not_equal(metadata->num_row_groups(), facts_.group_rows.size()))
      fail(ErrorKind::kData, "{}: it changed during the run.", input_.name);
    std::int64_t row_bytes = 1;
    for (const int i : groups) {
      const auto group = metadata->RowGroup(i);
      row_bytes = std::max(row_bytes,
                           group->total_byte_size() / std::max<std::int64_t>(group->num_rows(), 1));
    }
    // A dictionary hides how large the values are, so there is a limit on the rows too.
    reader->set_batch_size(std::clamp<std::int64_t>(kBatchBytes / row_bytes, 1, 8192));
    const Reader rows = input_.must(reader->GetRecordBatchReader(groups, leaves));
    return {reader, with_corrected_times(rows, positions)};
  }

  ParquetFacts facts_;
  ParquetTimes times_;
  std::map<int, std::vector<int>> leaves_;  // Maps a column's position to its leaves.
};

class ArrowFile : public ColumnarFile {
 public:
  explicit ArrowFile(Input given) : ColumnarFile(std::move(given)) {
    describe(*ArrowFile::open({}).batches->schema());
  }

 private:
  // Reads either the IPC file format or a plain stream. Empty `positions` means every column.
  OpenedFile open(const std::vector<int>& positions) override {
    const auto file = input_.open();
    const std::int64_t size = input_.must(file->GetSize());
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = arrow::system_memory_pool();
    options.included_fields = positions;
    if (input_.must(file->ReadAt(0, std::min<std::int64_t>(size, 6)))->ToString() != "ARROW1") {
      const auto stream = input_.must(arrow::io::RandomAccessFile::GetStream(file, 0, size));
      return {.batches = input_.must(arrow::ipc::RecordBatchStreamReader::Open(stream, options))};
    }
    const auto reader = input_.must(arrow::ipc::RecordBatchFileReader::Open(file, options));
    auto batches =
        arrow::MakeFunctionIterator([reader, next = 0]() mutable -> arrow::Result<Batch> {
          return next < reader->num_record_batches() ? reader->ReadRecordBatch(next++) : Batch();
        });
    return {.batches = input_.must(
                arrow::RecordBatchReader::MakeFromIterator(std::move(batches), reader->schema()))};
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
