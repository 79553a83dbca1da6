#include "connectors/mysql/binlog/words.h"

namespace floodmark::mysql::binlog {
namespace {

// Returns the length of the space or comment that the text starts with.
std::size_t blank_length(std::string_view sql) {
  const auto up_to = [sql](std::string_view end, std::size_t from) {
    return std::min(sql.find(end, from), sql.size() - end.size()) + end.size();
  };
  const auto is_space = [sql](std::size_t i) {
    return i >= sql.size() || static_cast<unsigned char>(sql[i]) <= ' ';
  };
  if (is_space(0)) return 1;
  if (sql[0] == '#' || (sql.starts_with("--") && is_space(2))) return up_to("\n", 0);
  if (sql.starts_with("/*!") || sql.starts_with("/*M!"))
    return std::min(sql.find_first_not_of("0123456789", sql.find('!') + 1), sql.size());
  if (sql.starts_with("/*")) return up_to("*/", 2);
  return sql.starts_with("*/") && !sql.starts_with("*/*") ? 2 : 0;
}

Word take_quoted(std::string_view& sql, bool has_escapes) {
  constexpr std::string_view kEscapes = "0bnrtZ";
  constexpr std::string_view kEscaped("\0\b\n\r\t\x1A", 6);
  Word word{Word::Kind::kQuoted};
  const char mark = sql[0];
  std::size_t at = 1;
  for (; at < sql.size(); ++at) {
    const bool has_next = at + 1 < sql.size();
    if (sql[at] == '\\' && has_escapes && has_next) {
      const std::size_t escape = kEscapes.find(sql[++at]);
      word.text += escape == std::string_view::npos ? sql[at] : kEscaped[escape];
    } else if (sql[at] != mark) {
      word.text += sql[at];
    } else if (has_next && sql[at + 1] == mark) {
      word.text += sql[++at];
    } else {
      break;
    }
  }
  sql.remove_prefix(std::min(at + 1, sql.size()));
  return word;
}

std::string_view take_part(std::string_view& phrase) {
  const std::string_view part = phrase.substr(0, phrase.find(' '));
  phrase.remove_prefix(std::min(part.size() + 1, phrase.size()));
  return part;
}

int nesting_of(const Word& word) { return word.is("(") ? 1 : (word.is(")") ? -1 : 0); }

}  // namespace

bool Word::is_any(std::string_view others) const {
  while (!others.empty()) {
    if (is(take_part(others))) return true;
  }
  return false;
}

std::vector<Word> words_of(std::string_view sql, Quoting quoting, std::size_t most) {
  std::vector<Word> words;
  while (!sql.empty() && words.size() < most) {
    if (const std::size_t blank = blank_length(sql); blank > 0) {
      sql.remove_prefix(blank);
    } else if (sql[0] == '`' || sql[0] == '"' || sql[0] == '\'') {
      const bool is_name = sql[0] == '`' || (sql[0] == '"' && quoting.has_ansi_quotes);
      words.push_back(take_quoted(sql, quoting.has_escapes && !is_name));
    } else {
      const std::size_t length =
          std::ranges::find_if(sql, [](char c) { return !is_word_char(c) && c != '$'; }) -
          sql.begin();
      words.push_back({length > 0 ? Word::Kind::kBare : Word::Kind::kSymbol,
                       std::string(sql.substr(0, std::max<std::size_t>(length, 1)))});
      sql.remove_prefix(words.back().text.size());
    }
  }
  return words;
}

const Word& Words::peek() const {
  static const Word none;
  return empty() ? none : words_.front();
}

const Word& Words::take() {
  const Word& word = peek();
  if (!empty()) words_ = words_.subspan(1);
  return word;
}

bool Words::skip(std::string_view phrase) {
  Words after = *this;
  while (!phrase.empty()) {
    if (!after.take().is(take_part(phrase))) return false;
  }
  *this = after;
  return true;
}

bool Words::skip_past(std::string_view phrase) {
  for (Words after = *this; !after.empty(); after.take()) {
    if (!after.skip(phrase)) continue;
    *this = after;
    return true;
  }
  return false;
}

TableName Words::take_table(const std::string& database) {
  skip(".");
  const std::string first = take().text;
  return skip(".") ? TableName{first, take().text} : TableName{database, first};
}

Words Words::take_bracket() {
  if (!skip("(")) return Words({});
  const std::span<const Word> inside = words_;
  std::size_t count = 0;
  for (int depth = 1; !empty() && (depth += nesting_of(take())) > 0;) ++count;
  return Words(inside.first(count));
}

std::vector<Words> Words::items() const {
  std::vector<Words> all;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < words_.size(); ++i) {
    depth += nesting_of(words_[i]);
    if (depth != 0 || !words_[i].is(",")) continue;
    all.emplace_back(words_.subspan(start, i - start));
    start = i + 1;
  }
  if (start < words_.size()) all.emplace_back(words_.subspan(start));
  return all;
}

}  // namespace floodmark::mysql::binlog
