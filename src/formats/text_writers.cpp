// Writes CSV and JSON, with each value as its canonical text.
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include "data/cell_json.h"
#include "data/cell_text.h"
#include "formats/formulas.h"
#include "formats/row_writer.h"

namespace floodmark::files {
namespace {

class TextWriter : public RowWriter {
 public:
  explicit TextWriter(const Output& output)
      : RowWriter(output), columns_(output.columns), output_(stream()) {
    const Compression compression = output.options.compression.value_or(Compression::kNone);
    if (compression == Compression::kNone) return;
    // Level 6 is gzip's own default. Arrow's default takes several times as long.
    codec_ = must(compression == Compression::kGzip
                      ? arrow::util::Codec::Create(arrow::Compression::GZIP, 6)
                      : arrow::util::Codec::Create(arrow::Compression::ZSTD));
    output_ = must(arrow::io::CompressedOutputStream::Make(codec_.get(), stream(),
                                                           arrow::system_memory_pool()));
  }

  void write(const arrow::RecordBatch& batch, std::int64_t first_row) override {
    const std::vector<ColumnView> views = views_of(batch);
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      row_number_ = first_row + row + 1;
      const std::size_t start = text_.size();
      add_row(views, row);
      if (text_.size() - start > kMaxLineBytes)
        fail(ErrorKind::kData,
             "row {} is longer than the limit of {} MB for CSV and JSON, so floodmark could not "
             "read it back. Write Parquet.",
             row_number_, kMaxLineBytes >> 20);
    }
    flush();
  }

 protected:
  virtual void add_row(const std::vector<ColumnView>& views, std::int64_t row) = 0;

  void end() override {
    flush();
    must(output_->Close());
  }

  Schema columns_;
  std::string text_;
  std::int64_t row_number_ = 0;  // The current row counts from 1, and the header is row 0.

 private:
  void flush() {
    must(output_->Write(text_));
    text_.clear();
  }

  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::OutputStream> output_;
};

// As in PostgreSQL's CSV, NULL is nothing and empty text is two quotes.
class CsvWriter : public TextWriter {
 public:
  explicit CsvWriter(const Output& output)
      : TextWriter(output),
        delimiter_(output.options.separator()),
        formulas_(output.options.formulas) {
    // Every common delimiter is quoted, so that a reader that guesses ours is not misled.
    for (const unsigned char c : std::string("\"\n\r,;\t|\x1A") + delimiter_)
      needs_quotes_[c] = true;
    for (const Column& column : columns_) {
      add_text(column.name, column);
      text_ += &column == &columns_.back() ? '\n' : delimiter_;
    }
  }

 private:
  void add_text(std::string_view value, const Column& column) {
    if (!formulas_ && is_live_formula(value)) fail_formula(value, column);
    if (formulas_ == Formulas::kText && begins_like_formula(value)) {
      text_ += enclose("'" + std::string(value), '"');
    } else {
      add_field(value);
    }
  }

  [[noreturn]] void fail_formula(std::string_view value, const Column& column) const {
    fail(ErrorKind::kData,
         "{}: a spreadsheet would run '{}' as a formula. Give the destination the option "
         "formulas=text, which puts an apostrophe before it, or formulas=keep, or write xlsx.",
         row_number_ == 0 ? "the header"
                          : fmt::format("column \"{}\", row {}", column.name, row_number_),
         excerpt(value, 60));
  }

  void add_field(std::string_view value) {
    const bool is_plain =
        !value.empty() && value.front() != ' ' && value.back() != ' ' &&
        std::ranges::none_of(value, [this](unsigned char c) { return needs_quotes_[c]; });
    is_plain ? text_ += value : text_ += enclose(value, '"');
  }

  void add_row(const std::vector<ColumnView>& views, std::int64_t row) override {
    for (std::size_t i = 0; i < views.size(); ++i) {
      const Type& type = columns_[i].type;
      if (views[i].is_null(row)) {
      } else if (type.kind == kText) {
        add_text(views[i].bytes(row), columns_[i]);
      } else if (has_text_layout(type)) {
        add_field(views[i].bytes(row));
      } else {
        add_field(printable_text(views[i], type, row));
      }
      text_ += i + 1 == views.size() ? '\n' : delimiter_;
    }
  }

  char delimiter_;
  std::optional<Formulas> formulas_;
  std::array<bool, 256> needs_quotes_{};
};

class JsonWriter : public TextWriter {
 public:
  explicit JsonWriter(const Output& output)
      : TextWriter(output), is_array_(output.options.format == Format::kJson) {
    for (const Column& column : columns_) append_json_string(keys_.emplace_back(), column.name);
    if (is_array_) text_ += "[";
  }

 private:
  void add_row(const std::vector<ColumnView>& views, std::int64_t row) override {
    if (is_array_) text_ += std::exchange(is_first_, false) ? "\n" : ",\n";
    text_ += '{';
    const char* separator = "";
    for (std::size_t i = 0; i < views.size(); ++i) {
      // In a JSON column, null is a value, so NULL is written as a missing key.
      if (views[i].is_null(row) && columns_[i].type.kind == kJson) continue;
      text_.append(std::exchange(separator, ",")).append(keys_[i]).append(":");
      append_json(text_, views[i], columns_[i].type, row);
    }
    text_ += is_array_ ? "}" : "}\n";
  }

  void end() override {
    if (is_array_) text_ += "\n]\n";
    TextWriter::end();
  }

  bool is_array_;
  bool is_first_ = true;
  Names keys_;
};

}  // namespace

std::unique_ptr<RowWriter> create_text_writer(const Output& output) {
  if (is_delimited(output.options.format)) return std::make_unique<CsvWriter>(output);
  return std::make_unique<JsonWriter>(output);
}

}  // namespace floodmark::files
