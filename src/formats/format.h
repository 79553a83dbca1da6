// File formats, and the options that settle what a file leaves open. See docs/file-formats.md.
#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "data/batch.h"
#include "storage/address.h"

namespace floodmark::files {

// A longer row of CSV or JSON is neither read nor written. Deeper JSON is not read.
inline constexpr std::size_t kMaxLineBytes = std::size_t{256} << 20;
inline constexpr int kMaxNesting = 256;

enum class Format : std::uint8_t { kCsv, kTsv, kJsonLines, kJson, kParquet, kArrow, kXlsx };
enum class Compression : std::uint8_t { kNone, kGzip, kZstd };
enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst };

// Its usual extension.
std::string_view to_string(Format format);
std::optional<Format> format_of(const std::string& path);
Compression compression_of(const std::string& path);
// The file's name without its extensions.
std::string stem_of(const std::string& path);

struct ReadOptions {
  std::optional<Format> format;
  std::string encoding;
  std::optional<char> delimiter;
  char quote = '"';  // Or 0.
  char escape = 0;
  std::optional<bool> header;
  std::optional<std::int64_t> skip_rows;
  std::optional<std::int64_t> skip_rows_after_header;
  std::optional<std::int64_t> skip_footer;
  bool skips_totals = false;  // skip_footer=auto: the last rows, if they look like a footer.
  bool keeps_empty_rows = false;
  bool fills_short_rows = false;
  Names null_values;
  std::optional<char> decimal;
  // A quoted field is text, whatever it looks like, and any other is spelt as floodmark prints it.
  bool quotes_mean_text = false;
  std::optional<DateOrder> date_order;
  std::optional<std::string> sheet;
  bool sheet_may_be_label = false;  // With only one sheet, any name will do.
  bool is_ours = false;             // floodmark wrote it, so nothing about it is in doubt.

  static ReadOptions take(Options& options);
  // For a file that was written with these.
  static ReadOptions ours(Format format, char delimiter);
};

// What is done with CSV text that a spreadsheet would run.
enum class Formulas : std::uint8_t { kKeep, kText };

struct WriteOptions {
  std::optional<Format> format;
  std::optional<Compression> compression;
  std::optional<char> delimiter;
  std::optional<Formulas> formulas;  // With no choice, such text stops the run.

  static WriteOptions take(Options& options);
  char separator() const { return delimiter.value_or(format == Format::kTsv ? '\t' : ','); }
};

// A file to read, any number of times.
struct Input {
  std::string name;  // For messages.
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

// Where numbers show their decimal mark beyond doubt. One load has one mark.
struct DecimalMarks {
  std::string point;  // As in "a.csv, line 2: '1.5'"; empty if none shows it.
  std::string comma;

  void merge(const DecimalMarks& later);
  bool conflict() const { return !point.empty() && !comma.empty(); }
  // The mark that settles 1.234 and 1,234 in a file whose delimiter suggests `usual`; or 0.
  char settled(char usual) const;
};

// The rows of one file.
class TableFile {
 public:
  virtual ~TableFile() = default;

  // In a text format, the types are those that hold every value in the whole file.
  virtual const Schema& columns() const = 0;
  // Some of those columns, each as the type given, exactly. The stream must not outlive this.
  virtual std::unique_ptr<BatchStream> read(const Schema& wanted) = 0;

  // For a column of text that is nearly one of numbers or times, what makes it text; else "".
  virtual std::string why_text(const std::string& /*column*/) const { return ""; }
  // Those that its columns show, except the ones named.
  virtual DecimalMarks decimal_marks(const Names& /*text_columns*/) const { return {}; }
  // Takes those of all the load's files in place of its own, which may change columns().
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
