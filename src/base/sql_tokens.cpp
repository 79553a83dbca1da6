#include "base/sql_tokens.h"

#include "base/failure.h"

namespace floodmark {
namespace {

[[noreturn]] void refuse_sql(std::string_view problem, std::string_view sql) {
  refuse("{} in: {}", problem, excerpt(sql, 80));
}

// Each of these gives the length of the element that `text` starts with.

std::size_t quoted_length(std::string_view text, std::size_t open, bool backslashes) {
  for (std::size_t i = open + 1; i < text.size(); ++i) {
    if (backslashes && text[i] == '\\') {
      ++i;
    } else if (text[i] == text[open]) {
      if (i + 1 == text.size() || text[i + 1] != text[open]) return i + 1;
      ++i;
    }
  }
  refuse_sql("unclosed quote", text);
}

std::size_t word_length(std::string_view text, std::size_t from) {
  while (from < text.size() && (is_word_char(text[from]) || text[from] == '$')) ++from;
  return from;
}

std::size_t number_length(std::string_view text) {
  std::size_t i = 1;
  while (i < text.size() && (is_word_char(text[i]) || text[i] == '.' ||
                             ((text[i] == '-' || text[i] == '+') && (text[i - 1] | 0x20) == 'e'))) {
    ++i;
  }
  return i;
}

// Returns 0 if there is no dollar-quoted string.
std::size_t dollar_string_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && is_word_char(text[end])) ++end;
  if (text[0] != '$' || end == text.size() || text[end] != '$') return 0;
  const std::string_view tag = text.substr(0, end + 1);
  const auto close = text.find(tag, tag.size());
  if (close == std::string_view::npos) refuse_sql("unclosed quote", text);
  return close + tag.size();
}

// Returns 0 if there is no white space or comment.
std::size_t blank_length(std::string_view text) {
  if (trim(text.substr(0, 1)).empty()) return 1;
  if (text.starts_with("--")) return std::min(text.find('\n'), text.size());
  if (!text.starts_with("/*")) return 0;
  const auto close = text.find("*/", 2);
  if (close == std::string_view::npos) refuse_sql("unclosed comment", text);
  return close + 2;
}

std::pair<Token::Kind, std::size_t> next_token(std::string_view text) {
  const char first = text[0];
  const char second = text.size() > 1 ? text[1] : '\0';
  if (first == '\'') return {Token::Kind::kString, quoted_length(text, 0, false)};
  if (first == '"' || first == '`')
    return {Token::Kind::kQuotedName, quoted_length(text, 0, false)};
  if ((first == 'E' || first == 'e') && second == '\'')
    return {Token::Kind::kString, quoted_length(text, 1, true)};
  if (const auto length = dollar_string_length(text)) return {Token::Kind::kString, length};
  if (is_digit(first) || (first == '.' && is_digit(second)))
    return {Token::Kind::kNumber, number_length(text)};
  if (is_word_char(first)) return {Token::Kind::kWord, word_length(text, 1)};
  if (first == ':' && is_word_char(second)) return {Token::Kind::kParameter, word_length(text, 1)};
  for (const std::string_view pair : {"::", "<=", ">=", "<>", "!="}) {
    if (text.starts_with(pair)) return {Token::Kind::kSymbol, 2};
  }
  return {Token::Kind::kSymbol, 1};
}

}  // namespace

std::string Token::unquoted() const {
  if (kind != Token::Kind::kString && kind != Token::Kind::kQuotedName) return std::string(text);
  return replace_all(text.substr(1, text.size() - 2), std::string(2, text[0]), text.substr(0, 1));
}

std::vector<Token> tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  int depth = 0;
  for (std::string_view rest = sql; !rest.empty();) {
    if (const auto blank = blank_length(rest)) {
      rest.remove_prefix(blank);
      continue;
    }
    const auto [kind, length] = next_token(rest);
    const std::string_view text = rest.substr(0, length);
    if ((text == ")" || text == "]" || text == "}") && --depth < 0)
      refuse_sql("unmatched bracket", sql);
    tokens.push_back({kind, text, depth});
    if (text == "(" || text == "[" || text == "{") ++depth;
    rest.remove_prefix(length);
  }
  if (depth != 0) refuse_sql("unclosed bracket", sql);
  return tokens;
}

std::string parenthesized(std::string_view sql) {
  std::vector<Token> tokens = tokenize(sql);
  while (!tokens.empty() && tokens.back().is(";")) tokens.pop_back();
  if (tokens.empty()) refuse("SQL was expected, but '{}' is empty.", sql);
  if (std::ranges::any_of(tokens, [](const Token& token) { return token.is(";"); })) {
    refuse_sql("more than one statement", sql);
  }
  const std::string_view last = tokens.back().text;
  return fmt::format("({})", trim({sql.data(), last.data() + last.size()}));
}

Names split_list(std::string_view list) {
  Names parts(1);
  int depth = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const char c = list[i];
    const auto close = c == '\'' || c == '"' ? list.find(c, i + 1) : std::string_view::npos;
    if (close != std::string_view::npos) {
      parts.back() += list.substr(i, close - i + 1);
      i = close;
    } else if (c == ',' && depth <= 0) {
      parts.emplace_back();
    } else {
      depth +=
          static_cast<int>(contains("([{", {&c, 1})) - static_cast<int>(contains(")]}", {&c, 1}));
      parts.back() += c;
    }
  }
  for (std::string& part : parts) part = std::string(trim(part));
  std::erase(parts, "");
  return parts;
}

}  // namespace floodmark
