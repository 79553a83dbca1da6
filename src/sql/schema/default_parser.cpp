#include "sql/schema/default_parser.h"

#include "base/sql_tokens.h"

namespace floodmark {
namespace {

using Tokens = std::span<const Token>;

bool is_part_of_type(const Token& token) {
  return (token.kind != Token::Kind::kSymbol && token.kind != Token::Kind::kString &&
          !token.is("at")) ||
         contains("::().,[]", token.text);
}

// Adds the casts that it takes off to `casts`, as their tokens with no spaces.
Tokens without_wrapping(Tokens tokens, std::string& casts) {
  while (!tokens.empty()) {
    const int depth = tokens[0].depth;
    const auto is_outer = [depth](const Token& token) { return token.depth == depth; };
    const auto cast = std::ranges::find_if(
        tokens, [&](const Token& token) { return is_outer(token) && token.is("::"); });
    if (cast != tokens.end() && std::all_of(cast, tokens.end(), is_part_of_type)) {
      for (const Token& token : Tokens(cast, tokens.end())) casts += lower(token.text);
      tokens = {tokens.begin(), cast};
    } else if (tokens[0].is("(") && std::ranges::count_if(tokens, is_outer) == 2) {
      tokens = tokens.subspan(1, tokens.size() - 2);
    } else {
      break;
    }
  }
  return tokens;
}

std::optional<std::string> literal_in(Tokens tokens) {
  const Token& last = tokens.back();
  // MySQL puts a character set before a string.
  const bool has_prefix = tokens.size() == 2 && tokens[0].text.starts_with("_utf8");
  if (last.text.starts_with('\'') && (tokens.size() == 1 || has_prefix)) return last.unquoted();
  if (tokens.size() == 1 && (last.is("true") || last.is("false"))) return lower(last.text);
  if (last.kind != Token::Kind::kNumber) return std::nullopt;
  if (tokens.size() == 1 || (tokens.size() == 2 && tokens[0].is("+")))
    return std::string(last.text);
  if (tokens.size() == 2 && tokens[0].is("-")) return "-" + std::string(last.text);
  return std::nullopt;
}

ColumnDefault::Kind function_in(Tokens tokens) {
  using enum ColumnDefault::Kind;
  static const std::map<std::string, ColumnDefault::Kind> known = {
      {"current_timestamp", kNow},      {"now", kNow},
      {"localtimestamp", kNow},         {"transaction_timestamp", kNow},
      {"utc_timestamp", kUtcNow},       {"datetime'now'", kUtcNow},
      {"current_date", kToday},         {"curdate", kToday},
      {"gen_random_uuid", kRandomUuid}, {"uuid_generate_v4", kRandomUuid}};
  // The brackets and the precision of a call say nothing about its kind.
  std::string call;
  for (const Token& token : tokens) {
    const bool is_precision = token.kind == Token::Kind::kNumber && token.depth > tokens[0].depth;
    if (!token.is("(") && !token.is(")") && !is_precision) call += lower(token.text);
  }
  return known.contains(call) ? known.at(call) : kExpression;
}

}  // namespace

std::optional<ColumnDefault> parse_default(const std::string& sql) {
  std::vector<Token> all;
  try {
    all = tokenize(sql);
  } catch (const Error&) {
    return ColumnDefault{.sql = sql};
  }
  using enum ColumnDefault::Kind;
  std::string casts;
  const Tokens tokens = without_wrapping(all, casts);
  if (tokens.empty() || (tokens.size() == 1 && tokens[0].is("null"))) return std::nullopt;
  // A cast that may cut or round the value is a part of an expression.
  if (contains(casts, "(") || std::ranges::count(casts, ':') > 2) return ColumnDefault{.sql = sql};
  if (const auto value = literal_in(tokens)) {
    const bool rounds = tokens.back().kind == Token::Kind::kNumber && contains(*value, ".") &&
                        contains(casts, "int");
    return ColumnDefault{rounds ? kExpression : kValue, *value, sql};
  }
  const ColumnDefault::Kind kind = function_in(tokens);
  if (kind == kNow && casts == "::date") return ColumnDefault{kToday, "", sql};
  const bool stays = casts.empty() || kind == kRandomUuid || casts.starts_with("::timestamp");
  return ColumnDefault{stays ? kind : kExpression, "", sql};
}

}  // namespace floodmark
