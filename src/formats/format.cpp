#include "formats/format.h"

#include <set>

#include "data/number_text.h"

namespace floodmark::files {
namespace {

// The first seven are in the order of Format.
constexpr std::array<std::string_view, 15> kNames = {
    "csv", "tsv",    "jsonl", "json",    "parquet", "arrow",  "xlsx", "txt",
    "tab", "ndjson", "pq",    "feather", "ipc",     "arrows", "xlsm"};
constexpr auto kNamed = [] {
  using enum Format;
  return std::array{kCsv, kTsv,       kJsonLines, kJson,  kParquet, kArrow, kXlsx, kCsv,
                    kTsv, kJsonLines, kParquet,   kArrow, kArrow,   kArrow, kXlsx};
}();

std::string extension_of(const std::string& path) {
  const std::string name = file_name(path);
  const auto dot = name.rfind('.');
  return dot == std::string::npos ? "" : lower(name.substr(dot + 1));
}

std::optional<std::size_t> take_choice(Options& options, const std::string& name,
                                       const std::vector<std::string_view>& choices) {
  const auto value = options.take(name);
  return value ? std::optional(choose(name, lower(*value), choices)) : std::nullopt;
}

std::optional<Format> take_format(Options& options) {
  const auto index = take_choice(options, "format", {kNames.begin(), kNames.end()});
  return index ? std::optional(kNamed.at(*index)) : std::nullopt;
}

std::optional<char> take_character(Options& options, const std::string& name) {
  const auto value = options.take(name);
  if (!value) return std::nullopt;
  if (value == "tab" || value == "\\t") return '\t';
  if (value == "none" && name != "delimiter") return '\0';
  if (value->size() != 1 || !is_ascii(value->front()) || is_word_char(value->front()) ||
      contains("\r\n", *value))
    refuse("the option {} takes one character that is not a letter or digit, or the word tab.",
           name);
  return value->front();
}

std::optional<std::int64_t> count_of(std::string_view name,
                                     const std::optional<std::string>& value) {
  const auto count = value ? try_parse_integer(*value) : std::nullopt;
  if (value && count.value_or(-1) < 0) refuse("the option {} takes a number of lines.", name);
  return count;
}

std::optional<std::int64_t> take_count(Options& options, const std::string& name) {
  return count_of(name, options.take(name));
}

}  // namespace

std::string_view to_string(Format format) { return kNames.at(static_cast<std::size_t>(format)); }

Compression compression_of(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == "gz" || extension == "gzip") return Compression::kGzip;
  return extension == "zst" || extension == "zstd" ? Compression::kZstd : Compression::kNone;
}

std::string without_compression(const std::string& path) {
  return compression_of(path) == Compression::kNone ? path : path.substr(0, path.rfind('.'));
}

std::optional<Format> format_of(const std::string& path) {
  const auto* found = std::ranges::find(kNames, extension_of(without_compression(path)));
  return found == kNames.end() ? std::nullopt : std::optional(kNamed.at(found - kNames.begin()));
}

std::string stem_of(const std::string& path) {
  const std::string name = file_name(without_compression(path));
  return format_of(name) ? name.substr(0, name.rfind('.')) : name;
}

ReadOptions ReadOptions::take(Options& options) {
  ReadOptions taken{.format = take_format(options),
                    .encoding = options.take("encoding").value_or(""),
                    .delimiter = take_character(options, "delimiter"),
                    .quote = take_character(options, "quote").value_or('"'),
                    .escape = take_character(options, "escape").value_or('\0'),
                    .skip_rows = take_count(options, "skip_rows"),
                    .skip_rows_after_header = take_count(options, "skip_rows_after_header"),
                    .keeps_empty_rows = take_choice(options, "empty_rows", {"skip", "keep"}) == 1U,
                    .fills_short_rows = take_choice(options, "short_rows", {"error", "fill"}) == 1U,
                    .sheet = options.take("sheet_name")};
  const auto footer = options.take("skip_footer");
  taken.skips_totals = footer == "auto";
  if (!taken.skips_totals) taken.skip_footer = count_of("skip_footer", footer);
  if (const auto header = take_choice(options, "header", {"false", "true"}))
    taken.header = header == 1U;
  if (const auto values = options.take("null_values")) taken.null_values = split(*values, ',');
  if (const auto mark = take_choice(options, "decimal", {"point", "comma"}))
    taken.decimal = mark == 0U ? '.' : ',';
  if (const auto order = take_choice(options, "date_order", {"dmy", "mdy"}))
    taken.date_order = static_cast<DateOrder>(*order);
  return taken;
}

ReadOptions ReadOptions::ours(Format format, char delimiter) {
  return {.format = format,
          .delimiter = delimiter,
          .header = true,
          .skip_rows = 0,
          .skip_rows_after_header = 0,
          .skip_footer = 0,
          .keeps_empty_rows = true,
          .decimal = '.',
          .is_ours = true};
}

WriteOptions WriteOptions::take(Options& options) {
  WriteOptions taken{.format = take_format(options),
                     .delimiter = take_character(options, "delimiter")};
  if (const auto formulas = take_choice(options, "formulas", {"keep", "text"}))
    taken.formulas = static_cast<Formulas>(*formulas);
  if (const auto codec = take_choice(options, "compression", {"none", "gzip", "zstd"}))
    taken.compression = static_cast<Compression>(*codec);
  return taken;
}

void DecimalMarks::merge(const DecimalMarks& later) {
  if (point.empty()) point = later.point;
  if (comma.empty()) comma = later.comma;
}

// A version number between semicolons, or a list between commas, must not scale an amount by 1000.
char DecimalMarks::settled(char suggested) const {
  if (point.empty() == comma.empty()) return 0;
  const char shown = comma.empty() ? '.' : ',';
  return suggested == 0 || suggested == shown ? shown : '\0';
}

void Input::fail_at(std::int64_t line, std::string_view problem) const {
  fail(ErrorKind::kData, "{}, line {}: {}", name, line, problem);
}

void Input::must(const arrow::Status& status) const {
  context.cancel.throw_if_cancelled();
  if (!status.ok())
    fail(ErrorKind::kSource, "cannot read {}: {}", name, excerpt(status.message(), 300));
}

Names numbered_repeats(Names names) {
  std::set<std::string> taken;  // Some destinations ignore case, so these are lower case.
  for (const std::string& name : names) taken.insert(lower(name));
  std::map<std::string, int> numbers;
  for (std::string& name : names) {
    int& number = ++numbers[name];
    if (number == 1) continue;
    while (!taken.insert(lower(fmt::format("{}_{}", name, number))).second) ++number;
    name = fmt::format("{}_{}", name, number);
  }
  return names;
}

std::unique_ptr<TableFile> open_table_file(Input input, Format format, const ReadOptions& options) {
  using enum Format;
  switch (format) {
    case kJsonLines:
    case kJson: return open_json(std::move(input), options);
    case kParquet: return open_parquet(std::move(input));
    case kArrow: return open_arrow(std::move(input));
    case kXlsx: return open_xlsx(input, options);
    default: return open_csv(std::move(input), format, options);
  }
}

}  // namespace floodmark::files
