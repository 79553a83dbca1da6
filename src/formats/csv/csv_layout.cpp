#include "formats/csv/csv_layout.h"

#include <arrow/csv/parser.h>

#include "data/number_text.h"
#include "formats/csv/csv_blocks.h"
#include "formats/locale_parsing.h"

namespace floodmark::files {
namespace {

constexpr std::size_t kSampleRows = 60;

enum class Looks : std::uint8_t { kEmpty, kWord, kNumber, kTime };

Looks looks(std::string_view cell) {
  cell = trim(cell);
  if (cell.empty()) return Looks::kEmpty;
  if (scan_amount(cell, '.') || scan_amount(cell, ',')) return Looks::kNumber;
  return scan_time(cell) ? Looks::kTime : Looks::kWord;
}

bool is_value(const std::string& cell) { return looks(cell) >= Looks::kNumber; }

struct Record {
  Names cells;
  std::size_t start;
  std::size_t end;
  bool follows_gap;

  std::size_t filled() const {
    return std::ranges::count_if(cells,
                                 [](const std::string& cell) { return !trim(cell).empty(); });
  }
};

// Holds the first records, as one delimiter splits them.
struct Sample {
  char delimiter;
  std::vector<Record> records;
  std::size_t width = 1;     // This is the commonest field count above one.
  std::size_t agreeing = 0;  // Counts the records of that width.
};

// Some programs end the header with a delimiter, but not the rows.
void drop_last_delimiter(Record& header, const Record& below) {
  const std::size_t width = below.cells.size();
  if (width > 1 && header.cells.size() == width + 1 && header.filled() == width &&
      trim(header.cells.back()).empty())
    header.cells.pop_back();
}

Sample take_sample(const Input& input, std::string_view text, std::size_t at,
                   const ReadOptions& options, char delimiter) {
  Sample sample{delimiter};
  for (bool gap = false; at < text.size() && sample.records.size() < kSampleRows;) {
    arrow::csv::BlockParser parser(arrow::system_memory_pool(), parse_options(options, delimiter),
                                   -1, -1, 1);
    std::uint32_t length = 0;
    // Parsing fails if no whole row is left. The full read reports why.
    if (!parser.Parse(text.substr(at), &length).ok() || parser.num_rows() == 0) break;
    Record record{{}, at, at + length, gap};
    input.must(parser.VisitLastRow(
        [&record](const std::uint8_t* bytes, std::uint32_t size, bool /*quoted*/) {
          record.cells.emplace_back(reinterpret_cast<const char*>(bytes), size);
          return arrow::Status::OK();
        }));
    at = record.end;
    gap = record.filled() == 0;
    if (gap) continue;
    if (!sample.records.empty()) drop_last_delimiter(sample.records.back(), record);
    sample.records.push_back(std::move(record));
  }
  std::map<std::size_t, std::size_t> counts;
  for (const Record& record : sample.records) {
    if (const std::size_t width = record.cells.size();
        width > 1 && ++counts[width] > sample.agreeing) {
      sample.width = width;
      sample.agreeing = counts[width];
    }
  }
  return sample;
}

// A header has words where the rows below have numbers or times.
bool heads_values(const Sample& sample, std::size_t index) {
  const Names& cells = sample.records[index].cells;
  return std::ranges::none_of(cells, is_value) &&
         std::any_of(sample.records.begin() + static_cast<std::ptrdiff_t>(index),
                     sample.records.end(), [&cells](const Record& below) {
                       return below.cells.size() == cells.size() &&
                              std::ranges::any_of(below.cells, is_value);
                     });
}

// Whether the records above `index` are a table rather than a title, whose lines begin with a label
// and are followed by the rows.
bool has_table_above(const std::vector<Record>& records, std::size_t index) {
  constexpr std::ptrdiff_t kMostLinesWithoutGap = 2;
  const std::span above(records.data(), index);
  const auto lines = std::ranges::count_if(above, [](const Record& each) {
    return each.filled() > 1 && !each.cells[0].starts_with("# ");
  });
  const auto is_row = [](const Record& each) {
    return each.filled() > 1 && is_value(each.cells[0]);
  };
  return std::ranges::any_of(above, is_row) || (lines > 0 && index + 1 == records.size()) ||
         (lines > kMostLinesWithoutGap && !records[index].follows_gap);
}

// Finds the first record that is not a title or a note. Those have one cell, or have too few cells
// and are set off by an empty line or by a clear header.
std::size_t find_header(const Sample& sample) {
  const std::vector<Record>& records = sample.records;
  bool all_single = true;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    const std::string& first = record.cells[0];
    const bool is_note = first.starts_with("# ") && record.cells.size() != sample.width;
    const bool is_single =
        is_note || (record.filled() == 1 && (!first.empty() || record.cells.size() > 2));
    if (is_single || record.cells.size() != sample.width || 2 * record.filled() <= sample.width) {
      if (!is_note && std::ranges::any_of(record.cells, is_value) && record.cells.size() == 1)
        return 0;
      all_single = all_single && is_single;
      continue;
    }
    if (has_table_above(records, i)) return 0;
    const bool is_words = std::ranges::none_of(record.cells, is_value);
    return (is_words && all_single) || heads_values(sample, i) || record.follows_gap ? i : 0;
  }
  return 0;
}

bool is_year(const std::string& cell) {
  const std::int64_t number = try_parse_integer(trim(cell)).value_or(0);
  return number >= 1800 && number <= 2200;
}

// A line looks like data if a number or time in it stands over another of its kind, or if it has
// such values and none stands over another kind.
bool looks_like_a_row(const Names& first, const Names* second) {
  bool has_value = false;
  bool heads_another = false;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (!is_value(first[i]) || (i > 0 && is_year(first[i]))) continue;
    const Looks below =
        second != nullptr && i < second->size() ? looks((*second)[i]) : Looks::kEmpty;
    if (below == looks(first[i])) return true;
    (below == Looks::kEmpty ? has_value : heads_another) = true;
  }
  return has_value && !heads_another;
}

Sample best_sample(const Input& input, std::string_view text, std::size_t at,
                   const ReadOptions& options, const std::string& delimiters) {
  std::optional<Sample> best;
  std::size_t best_score = 0;
  for (const char delimiter : delimiters) {
    Sample sample = take_sample(input, text, at, options, delimiter);
    if (sample.records.empty()) return sample;
    // A delimiter that does not split the header is only a character in the values.
    const std::size_t header = options.skip_rows ? 0 : find_header(sample);
    const bool splits = sample.records[header].cells.size() > 1 &&
                        (header == 0 || 2 * sample.agreeing >= sample.records.size() - header);
    const std::size_t score = splits ? 2 * sample.agreeing + (header == 0 ? 1 : 0) : 0;
    if (!best || score > best_score ||
        (score == best_score && splits && sample.width > best->width && delimiter != '|')) {
      best = std::move(sample);
      best_score = score;
    }
  }
  return std::move(best).value();
}

std::size_t after_line(std::string_view text, std::size_t at) {
  at = std::min(text.find_first_of("\r\n", at), text.size());
  return std::min(at + (text.substr(at).starts_with("\r\n") ? 2 : 1), text.size());
}

std::size_t after_lines(std::string_view text, std::size_t at, std::int64_t lines) {
  for (; lines > 0 && at < text.size(); --lines) at = after_line(text, at);
  return at;
}

// A row of units has no number or time, and a word such as kg or [m2] over a column of them.
bool has_units(std::span<const Record> rows) {
  if (rows.size() < 2 || std::ranges::any_of(rows[0].cells, is_value)) return false;
  const Names& first = rows[0].cells;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const std::string_view cell = trim(first[i]);
    const auto rows_with = [&](Looks least, Looks most) {
      return std::ranges::count_if(rows.subspan(1), [&](const Record& row) {
        const Looks below = i < row.cells.size() ? looks(row.cells[i]) : Looks::kEmpty;
        return below >= least && below <= most;
      });
    };
    const bool is_unit =
        !cell.empty() && !is_placeholder(cell) && !non_finite(cell) &&
        (std::ranges::none_of(cell, is_digit) || contains("([", cell.substr(0, 1)));
    if (is_unit && rows_with(Looks::kWord, Looks::kWord) == 0 &&
        rows_with(Looks::kNumber, Looks::kTime) > 1)
      return true;
  }
  return false;
}

// Fails if the header could be a row, or the first row part of the header.
void check_header(const Input& input, const Sample& sample, std::size_t index,
                  std::string_view text, const ReadOptions& options) {
  const Record& header = sample.records[index];
  const auto rows = std::span(sample.records).subspan(index + 1);
  const std::int64_t line = 1 + count_lines(text.substr(0, header.start));
  if (!options.header && looks_like_a_row(header.cells, rows.empty() ? nullptr : &rows[0].cells))
    input.fail_at(line,
                  "it looks like a row of values, not a header. Give the option header=false, or "
                  "header=true if these are the columns' names.");
  // Words under a line of words could as well be a row under its header.
  if (index > 0 && !heads_values(sample, index) && !header.follows_gap &&
      !sample.records[0].cells[0].starts_with("# ")) {
    input.fail_at(
        line,
        fmt::format(
            "it may be a row, or the header under a title. For a title, give the option "
            "skip_rows={}. For a row of one column, give delimiter={}; of several, skip_rows=0.",
            line - 1, sample.delimiter == '\t' ? "," : "tab"));
  }
  if (!options.skip_rows_after_header && has_units(rows)) {
    input.fail_at(
        1 + count_lines(text.substr(0, rows[0].start)),
        fmt::format(
            "it has words over columns of numbers or times, as a row of units has. Leave it out "
            "with the option skip_rows_after_header={}, or load it with skip_rows_after_header=0.",
            count_lines(text.substr(header.end, rows[0].end - header.end))));
  }
  if (index > 0) {
    input.context.warn(
        fmt::format("{}: line {} is taken as the header, and what is above it as a title. The "
                    "option skip_rows overrides this.",
                    input.name, line));
  }
}

bool is_total_word(const std::string& word) {
  static const Names words = {"total",  "totals", "grand total", "subtotal", "sum",
                              "summe",  "gesamt", "gesamtsumme", "totale",   "totaal",
                              "totaux", "suma",   "summa",       "razem",    "Итого",
                              "Всего",  "合計",   "合计",        "总计"};
  return contains(words, lower(trim(word)));
}

bool is_total_label(const std::string& cell) {
  return is_total_word(cell.substr(0, cell.find_first_of(":(")));
}

}  // namespace

Totals judge_totals(const Names& row) {
  if (std::ranges::count(row, Looks::kWord, looks) != 1 ||
      std::ranges::count(row, Looks::kTime, looks) > 0 ||
      std::ranges::count(row, Looks::kNumber, looks) == 0)
    return Totals::kNo;
  const std::string label(trim(*std::ranges::find(row, Looks::kWord, looks)));
  if (is_total_label(label)) return Totals::kSurely;
  return is_total_word(label.substr(0, label.find(' '))) ? Totals::kPerhaps : Totals::kNo;
}

bool looks_like_a_footer(const Names& last) {
  // A code such as A7 is one word with a digit.
  return (contains(last[0], " ") || std::ranges::none_of(last[0], is_digit)) &&
         std::all_of(last.begin() + 1, last.end(), [](const std::string& cell) {
           return looks(cell) == Looks::kEmpty || looks(cell) == Looks::kNumber;
         });
}

CsvLayout find_layout(const Input& input, std::string_view text, Format format,
                      const ReadOptions& options) {
  std::size_t at = after_lines(text, 0, options.skip_rows.value_or(0));
  std::string delimiters = format == Format::kTsv ? "\t,;|" : ",;\t|";
  // Excel names the delimiter in a first line such as sep=;
  if (const auto first = trim(text.substr(0, after_line(text, 0)));
      !options.skip_rows && first.starts_with("sep=") && first.size() <= 5) {
    delimiters = text.substr(4, 1);
    at = after_line(text, 0);
  }
  if (options.delimiter) delimiters = *options.delimiter;
  const Sample sample = best_sample(input, text, at, options, delimiters);
  if (sample.records.empty()) return {.delimiter = sample.delimiter, .data_start = at};

  const std::size_t index = options.skip_rows || options.header == false ? 0 : find_header(sample);
  const Record& header = sample.records[index];
  CsvLayout layout{sample.delimiter, header.end, 1 + count_lines(text.substr(0, header.start)),
                   header.cells.size()};
  if (options.header == false)
    return {sample.delimiter, header.start, 0, layout.named, Names(layout.named)};
  check_header(input, sample, index, text, options);
  layout.data_start = after_lines(text, header.end, options.skip_rows_after_header.value_or(0));
  for (const std::string& cell : header.cells)
    layout.names.emplace_back(options.is_ours ? cell : trim(cell));
  layout.is_padded = !options.is_ours && layout.named > 1 &&
                     std::all_of(header.cells.begin() + 1, header.cells.end(),
                                 [](const std::string& cell) { return cell.starts_with(' '); });
  // Some programs end each row with a delimiter, but not the header.
  const auto below =
      std::ranges::lower_bound(sample.records, layout.data_start, {}, &Record::start);
  if (below != sample.records.end() && below->cells.size() == layout.named + 1 &&
      below->cells.back().empty())
    layout.names.emplace_back();
  return layout;
}

}  // namespace floodmark::files
