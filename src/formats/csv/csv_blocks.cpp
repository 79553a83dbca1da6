#include "formats/csv/csv_blocks.h"

namespace floodmark::files {
namespace {

constexpr auto kNowhere = std::string_view::npos;

bool is_break(char c) { return c == '\n' || c == '\r'; }

// Finds the end of the last whole line. A final carriage return may be half of a line break.
std::size_t after_last_break(std::string_view text, bool is_all) {
  if (!is_all && text.ends_with('\r')) text.remove_suffix(1);
  return text.find_last_of("\r\n") + 1;
}

}  // namespace

arrow::csv::ParseOptions parse_options(const ReadOptions& options, char delimiter) {
  return {.delimiter = delimiter,
          .quoting = options.quote != 0,
          .quote_char = options.quote,
          .escaping = options.escape != 0,
          .escape_char = options.escape,
          .newlines_in_values = true,
          .ignore_empty_lines = false};
}

CsvBlocks::CsvBlocks(const Input& input, const ReadOptions& options)
    : input_(input), options_(options), text_(input, options.encoding) {}

void CsvBlocks::fail_at(std::size_t offset, std::string_view problem) const {
  input_.fail_at(line_ + count_lines(std::string_view(buffer_).substr(0, offset)), problem);
}

bool CsvBlocks::fill() {
  if (ended_) return false;
  if (buffer_.size() > kMaxLineBytes)
    fail_at(0, fmt::format("the row is longer than the limit of {} MB. Is a quote left open?",
                           kMaxLineBytes >> 20));
  // The buffer doubles, so that a long row is not scanned over and over.
  for (const std::size_t enough = 2 * buffer_.size();
       !ended_ && buffer_.size() <= std::min(enough, kMaxLineBytes);)
    ended_ = !text_.read(buffer_);
  if (!ended_) return true;
  if (buffer_.ends_with('\x1A')) buffer_.pop_back();  // DOS ends a file with this byte.
  if (!buffer_.empty() && !is_break(buffer_.back())) buffer_ += '\n';
  return true;
}

std::string_view CsvBlocks::sample() {
  constexpr std::size_t kLeast = std::size_t{1} << 19;
  while ((buffer_.size() < kLeast || after_last_break(buffer_, ended_) == 0) && fill()) {
  }
  return std::string_view(buffer_).substr(
      0, ended_ ? without_footer() : after_last_break(buffer_, false));
}

void CsvBlocks::begin(std::size_t skipped, char delimiter) {
  line_ += count_lines(sample().substr(0, skipped));
  buffer_.erase(0, skipped);
  delimiter_ = delimiter;
}

std::size_t CsvBlocks::without_footer() const {
  std::string_view text = buffer_;
  for (std::int64_t line = 0; line < options_.skip_footer.value_or(0) && !text.empty(); ++line) {
    // Lines with no value do not count.
    text = text.substr(0, text.find_last_not_of("\r\n\t ,;|\"") + 1);
    text = text.substr(0, after_last_break(text, true));
  }
  return text.size();
}

// Returns kNowhere if the text ends first.
std::size_t CsvBlocks::closing_quote(std::string_view text, std::size_t opening) const {
  const char quote = options_.quote;
  const char escape = options_.escape == 0 ? quote : options_.escape;
  for (std::size_t at = opening + 1;; at += 2) {
    while (at < text.size() && text[at] != quote && text[at] != escape) ++at;
    if (at + 1 >= text.size()) return kNowhere;
    if (text[at] != quote || text[at + 1] == quote) continue;
    if (text[at + 1] == delimiter_ || is_break(text[at + 1])) return at;
    fail_at(at,
            fmt::format("a quoted value goes on after its closing quote: '{}'. Double the quotes "
                        "inside it, or give the option escape=\\ or quote=none.",
                        excerpt(text.substr(opening, at + 2 - opening), 60)));
  }
}

// Returns the length of the records that end within the text.
std::size_t CsvBlocks::whole_records(std::string_view text) const {
  const std::size_t lines = after_last_break(text, ended_);
  std::size_t end = 0;  // The last record before a multi-line value ends here.
  std::size_t outside = 0;
  for (std::size_t at = 0;
       options_.quote != 0 && (at = text.substr(0, lines).find(options_.quote, at)) != kNowhere;
       ++at) {
    if (at > 0 && text[at - 1] != delimiter_ && !is_break(text[at - 1])) continue;
    const std::size_t closing = closing_quote(text.substr(0, lines), at);
    if (closing == kNowhere && ended_)
      fail_at(at, "a quote opens here and never closes. Close it, or give the option quote=none.");
    const std::string_view value = text.substr(at, closing - at);
    if (closing == kNowhere || contains(value, "\n") || contains(value, "\r")) {
      if (const std::size_t length = after_last_break(text.substr(outside, at - outside), true))
        end = outside + length;
      if (closing == kNowhere) return end;
      outside = closing;
    }
    at = closing;
  }
  return lines;
}

std::optional<TextBlock> CsvBlocks::next() {
  do {
    const std::size_t length = whole_records(std::string_view(buffer_).substr(0, without_footer()));
    if (length == 0) continue;
    TextBlock block{std::exchange(buffer_, buffer_.substr(length)), line_};
    block.text.resize(length);
    line_ += count_lines(block.text);
    return block;
  } while (fill());
  return std::nullopt;
}

}  // namespace floodmark::files
