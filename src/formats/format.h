// File formats, and the options that settle what a file leaves open. See docs/file-formats.md.
#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "data/bad_rows.h"
#include "data/batch.h"
#include "formats/field.h"
#include "storage/address.h"

namespace floodmark::files {

// A longer row of CSV or JSON is neither read nor written. Deeper JSON is not read.
inline constexpr std::size_t kMaxLineBytes = std::size_t{256} << 20;
inline constexpr int kMaxNesting = 256;

enum class Format : std::uint8_t { kCsv, kTsv, kJsonLines, kJson, kParquet, kArrow, kXlsx };
enum class Compression : std::uint8_t { kNone, kGzip, kZstd };
enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst };

inline bool is_delimited(std::optional<Format> format) {
  return format == Format::kCsv || format == Format::kTsv;
}
inline bool is_columnar(std::optional<Format> format) {
  return format == Format::kParquet || format == Format::kArrow;
}
// Returns the format's default extension.
std::string_view to_string(Format format);
std::optional<Format> format_of(const std::string& path);
Compression compression_of(const std::string& path);
// Removes an extension such as .gz.
std::string without_compression(const std::string& path);
// Returns the file's name without its extensions.
std::string stem_of(const std::string& path);

struct ReadOptions {
  std::optional<Format> format;
  std::string encoding;
  std::optional<char> delimiter;
  char quote = '"';  // 0 turns quoting off.
  char escape = 0;
  std::optional<bool> header;
  std::optional<std::int64_t> skip_rows;
  std::optional<std::int64_t> skip_rows_after_header;
  std::optional<std::int64_t> skip_footer;
  bool skips_totals = false;  // skip_footer=auto skips last rows that look like a footer.
  bool keeps_empty_rows = false;
  bool fills_short_rows = false;
  Names null_values;
  std::optional<char> decimal;
  // If set, a quoted field is always text, and other fields are in floodmark's own format.
  bool quotes_mean_text = false;
  std::optional<DateOrder> date_order;
  std::optional<std::string> sheet;
  bool sheet_may_be_label = false;  // With only one sheet, any name will do.
  bool is_ours = false;             // floodmark wrote it, so nothing about it is in doubt.

  static ReadOptions take(Options& options);
  // Returns the options for a file that floodmark wrote.
  static ReadOptions ours(Format format, char delimiter);
};

// Says what to do with CSV text that a spreadsheet would run.
enum class Formulas : std::uint8_t { kKeep, kText };

struct WriteOptions {
  std::optional<Format> format;
  std::optional<Compression> compression;
  std::optional<char> delimiter;
  std::optional<Formulas> formulas;  // With no choice, such text stops the run.

  static WriteOptions take(Options& options);
  char separator() const { return delimiter.value_or(format == Format::kTsv ? '\t' : ','); }
};

// An Input is a file that can be opened any number of times.
struct Input {
  std::string name;  // Messages use this name.
  std::function<std::shared_ptr<arrow::io::RandomAccessFile>()> open;
  Context context;

  // `line` counts from 1.
  [[noreturn]] void fail_at(std::int64_t line, std::string_view problem) const;
  void must(const arrow::Status& status) const;
  template <typename T>
  T must(arrow::Result<T> result) const {
    must(result.status());
    return std::move(result).ValueUnsafe();
  }
};

// Holds examples of numbers that prove their decimal mark. One load has one mark.
struct DecimalMarks {
  std::string point;  // This reads "a.csv, line 2: '1.5'", or is empty.
  std::string comma;

  void merge(const DecimalMarks& later);
  bool conflict() const { return !point.empty() && !comma.empty(); }
  // Returns the mark for reading 1.234 and 1,234, or 0. The delimiter gives `suggested`.
  char settled(char suggested) const;
};

struct ParquetFacts {
  Fields fields;  // One for each column, with the ids that the file has.
  std::string writer;
  std::vector<std::int64_t> group_rows;  // Counts the rows of each row group.
};

// A batch in which each value that could not be read is NULL.
struct FlawedBatch {
  Batch rows;
  Flaws flaws;
};

class FlawedStream : public BatchStream {
 public:
  // Returns those of the batch that next() gave last.
  Flaws take_flaws() { return std::exchange(flaws_, {}); }

 protected:
  Batch keep_flaws(std::optional<FlawedBatch> batch) {
    flaws_ = batch ? std::move(batch->flaws) : Flaws{};
    return batch ? batch->rows : nullptr;
  }

 private:
  Flaws flaws_;
};

class TableFile {
 public:
  virtual ~TableFile() = default;

  // In a text format, the types are those that hold every value in the whole file.
  virtual const Schema& columns() const = 0;
  // Reads some columns, each exactly as the type given. The stream must not outlive this file.
  virtual std::unique_ptr<BatchStream> read(const Schema& wanted) = 0;

  // Like read(), but a value that does not fit its type fails nothing. Returns null for a format
  // whose values have types of their own.
  virtual std::unique_ptr<FlawedStream> read_flawed(const Schema& /*wanted*/) { return nullptr; }

  // Returns null for another format.
  virtual const ParquetFacts* parquet() const { return nullptr; }
  // Like read(), for some row groups of a Parquet file. Their numbers must ascend.
  virtual std::unique_ptr<BatchStream> read_groups(const Schema& /*wanted*/,
                                                   const std::vector<int>& /*groups*/) {
    throw std::logic_error("only a Parquet file has row groups");
  }

  // Says why a column that is nearly all numbers or times is text, or returns "".
  virtual std::string why_text(const std::string& /*column*/) const { return ""; }
  // Returns the decimal marks that its columns prove, ignoring the columns named.
  virtual DecimalMarks decimal_marks(const Names& /*text_columns*/) const { return {}; }
  // Adopts the decimal marks of all the load's files, which may change columns().
  virtual void use_decimal_marks(const DecimalMarks& /*marks*/) {}
};

// A name that an earlier column has gets a number: score, score_2.
Names numbered_repeats(Names names);

std::unique_ptr<TableFile> open_table_file(Input input, Format format, const ReadOptions& options);

std::unique_ptr<TableFile> open_csv(Input input, Format format, const ReadOptions& options);
std::unique_ptr<TableFile> open_json(Input input, const ReadOptions& options);
std::unique_ptr<TableFile> open_xlsx(const Input& input, const ReadOptions& options);
std::unique_ptr<TableFile> open_parquet(Input input);
std::unique_ptr<TableFile> open_arrow(Input input);

}  // namespace floodmark::files
