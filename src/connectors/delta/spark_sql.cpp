#include "connectors/delta/spark_sql.h"

#include <fmt/args.h>

#include "base/failure.h"
#include "base/sql_tokens.h"

namespace floodmark::delta {
namespace {

using Tokens = std::span<const Token>;

[[noreturn]] void refuse_part(std::string_view part) {
  refuse("floodmark cannot evaluate {}", excerpt(part, 60));
}

bool is_keyword(const Token& token) {
  static const Names keywords = {"and",   "between", "case",  "distinct", "else", "end",
                                 "false", "from",    "ilike", "in",       "is",   "like",
                                 "not",   "null",    "or",    "then",     "true", "when"};
  return token.kind == Token::Kind::kWord && contains(keywords, lower(token.text));
}

bool is_spark_string(const Token& token) {
  return token.text.starts_with('\'') || token.text.starts_with('"');
}

// Spark has escapes, and its versions differ on a doubled quote.
std::string string_of(const Token& token, bool takes_backslashes = false) {
  const std::string_view text = token.text.substr(1, token.text.size() - 2);
  if (!is_spark_string(token) || contains(text, token.text.substr(0, 1)) ||
      contains(takes_backslashes ? replace_all(text, "\\\\", "") : text, "\\"))
    refuse_part(token.text);
  return replace_all(text, "\\\\", "\\");
}

// Maps a function and the number of its arguments to DuckDB's SQL.
const std::map<std::pair<std::string, std::size_t>, std::string>& spark_functions() {
  static const auto functions = [] {
    std::map<std::pair<std::string, std::size_t>, std::string> all = {
        {{"ceil", 1}, "CAST(ceil({0}) AS BIGINT)"},
        {{"date", 1}, "CAST({0} AS DATE)"},
        {{"date_trunc", 2}, "date_trunc({0}, {1})"},
        {{"floor", 1}, "CAST(floor({0}) AS BIGINT)"},
        {{"if", 3}, "CASE WHEN {0} THEN {1} ELSE {2} END"},
        {{"isnotnull", 1}, "({0}) IS NOT NULL"},
        {{"isnull", 1}, "({0}) IS NULL"},
        {{"nullif", 2}, "nullif({0}, {1})"},
        {{"round", 2}, "round({0}, {1})"},
        {{"to_date", 1}, "CAST({0} AS DATE)"},
        {{"trunc", 2}, "CAST(date_trunc({1}, {0}) AS DATE)"}};
    for (const std::string name :
         {"abs", "char_length", "day", "dayofmonth", "dayofyear", "hour", "length", "lower",
          "minute", "month", "quarter", "round", "second", "upper", "year"})
      all[{name, 1}] = name + "({0})";
    for (const std::string name : {"trim", "ltrim", "rtrim"}) all[{name, 1}] = name + "({0}, ' ')";
    for (const std::string name : {"substr", "substring"}) {
      all[{name, 2}] = "substring({0}, {1})";
      all[{name, 3}] = "substring({0}, CASE WHEN ({1}) = 0 THEN 1 ELSE {1} END, {2})";
    }
    return all;
  }();
  return functions;
}

std::string strftime_pattern(std::string pattern) {
  std::string rest = pattern;
  for (const auto& [theirs, ours] :
       {std::pair{"yyyy", "%Y"}, {"MM", "%m"}, {"dd", "%d"}, {"HH", "%H"}}) {
    if (contains(rest, std::string(theirs) + *theirs)) refuse_part(pattern);
    rest = replace_all(rest, theirs, "");
    pattern = replace_all(pattern, theirs, ours);
  }
  if (rest.find_first_not_of("-/ _") != std::string::npos) refuse_part("the date pattern " + rest);
  return enclose(pattern, '\'');
}

std::string translate(Tokens tokens);

std::string translate_cast(Tokens tokens) {
  const auto as = std::ranges::find_if(
      tokens, [&](const Token& token) { return token.depth == tokens[0].depth && token.is("as"); });
  if (as == tokens.end()) refuse_part("CAST");
  const std::string value = translate({tokens.begin(), as});
  std::string type;
  for (const Token& token : Tokens(as + 1, tokens.end())) type += lower(token.text);
  // Spark cuts off a fraction where DuckDB rounds it, and the two print floats and times
  // differently.
  if (contains(Names{"tinyint", "smallint", "int", "integer", "bigint", "long"}, type))
    return fmt::format("CAST(trunc({}) AS {})", value, type);
  if (type == "string")
    return fmt::format(
        "CASE WHEN regexp_matches(typeof({0}), 'INT|DATE|VARCHAR|BOOLEAN|DECIMAL') THEN CAST({0} "
        "AS VARCHAR) "
        "ELSE error('floodmark cannot print this type as Spark does') END",
        value);
  if (type == "date" || type == "double" ||
      (type.starts_with("decimal(") &&
       type.find_first_not_of("decimal(,)0123456789") == std::string::npos))
    return fmt::format("CAST({} AS {})", value, type);
  refuse_part("a cast to " + type);
}

std::string translate_call(const std::string& name, Tokens inside) {
  if (name == "cast") return translate_cast(inside);
  std::vector<Tokens> arguments;
  for (auto start = inside.begin(); start < inside.end();) {
    const auto end = std::find_if(start, inside.end(), [&](const Token& token) {
      return token.depth == inside[0].depth && token.text == ",";
    });
    arguments.emplace_back(start, end);
    start = end == inside.end() ? end : end + 1;
  }
  if (name == "date_format" && arguments.size() == 2 && arguments[1].size() == 1)
    return fmt::format("strftime({}, {})", translate(arguments[0]),
                       strftime_pattern(string_of(arguments[1][0])));
  Names values;
  for (const Tokens argument : arguments) values.push_back("(" + translate(argument) + ")");
  if (name == "concat") return join(values, " || ");
  if (name == "coalesce" || name == "greatest" || name == "least")
    return name + "(" + join(values) + ")";
  const auto found = spark_functions().find({name, values.size()});
  if (found == spark_functions().end()) refuse_part("the function " + name);
  fmt::dynamic_format_arg_store<fmt::format_context> given;
  for (const std::string& value : values) given.push_back(value);
  return fmt::vformat(found->second, given);
}

std::string translate_number(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_of("0123456789.") + 1);
  const std::string suffix = lower(text.substr(digits.size()));
  if (!contains(Names{"", "l", "s", "y", "bd", "d"}, suffix) ||
      digits.find_first_not_of("0123456789.eE+-") != std::string_view::npos)
    refuse_part(text);
  return suffix == "d" ? fmt::format("CAST({} AS DOUBLE)", digits) : std::string(digits);
}

// Translates what begins at the first token. Returns that, and the number of tokens used.
std::pair<std::string, std::size_t> translate_first(Tokens tokens) {
  const Token& token = tokens[0];
  const std::string_view second = tokens.size() > 1 ? tokens[1].text : "";
  const bool has_string = tokens.size() > 1 && is_spark_string(tokens[1]);
  if (is_spark_string(token)) return {enclose(string_of(token), '\''), 1};
  if (token.kind == Token::Kind::kNumber) return {translate_number(token.text), 1};
  if (is_keyword(token)) return {std::string(token.text), 1};
  if (token.kind == Token::Kind::kWord && second == "(") {
    const auto close = std::find_if(tokens.begin() + 2, tokens.end(),
                                    [&](const Token& each) { return each.depth == token.depth; });
    return {"(" + translate_call(lower(token.text), {tokens.begin() + 2, close}) + ")",
            close - tokens.begin() + 1};
  }
  if (has_string && (token.is("date") || token.is("timestamp")))
    return {(token.is("date") ? "DATE " : "TIMESTAMPTZ ") + enclose(string_of(tokens[1]), '\''), 2};
  if (has_string && (token.is("rlike") || token.is("regexp")))
    return {"SIMILAR TO " + enclose("(?s:.*)(?:" + string_of(tokens[1], true) + ")(?s:.*)", '\''),
            2};
  if (token.kind == Token::Kind::kWord || token.kind == Token::Kind::kQuotedName)
    return {enclose(token.unquoted(), '"'), 1};
  if (token.text == "<=" && second == ">") return {"IS NOT DISTINCT FROM", 2};
  if ((token.text == "=" || token.text == "|") && second == token.text)
    return {token.text == "=" ? "=" : "||", 2};
  if (!contains(
          Names{"(", ")", ",", ".", "+", "-", "*", "/", "%", "=", "<", ">", "<=", ">=", "<>", "!="},
          token.text))
    refuse_part(token.text);
  return {std::string(token.text), 1};
}

std::string translate(Tokens tokens) {
  constexpr int kMostDepth = 16;
  Names parts;
  while (!tokens.empty()) {
    if (tokens[0].depth > kMostDepth) refuse_part("so many nested brackets");
    auto [sql, used] = translate_first(tokens);
    parts.push_back(std::move(sql));
    tokens = tokens.subspan(used);
  }
  return join(parts, " ");
}

}  // namespace

std::string from_spark_sql(const std::string& expression) {
  return "(" + translate(tokenize(expression)) + ")";
}

}  // namespace floodmark::delta
