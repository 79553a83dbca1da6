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

// Gives `sql`, but fails for a row where Spark's answer may differ.
std::string unless(std::string_view differs, std::string_view sql) {
  return fmt::format(
      "CASE WHEN {} THEN error('floodmark cannot compute a rule of this table as Spark does. Load "
      "another table.') ELSE {} END",
      differs, sql);
}

// Spark rounds a float as its decimal digits.
std::string unless_float(std::string_view value, std::string_view sql) {
  return unless(fmt::format("typeof({}) IN ('FLOAT', 'DOUBLE')", value), sql);
}

// The two print floats, decimals and times differently.
std::string as_string(std::string_view value) {
  return unless(
      fmt::format(
          "NOT regexp_full_match(typeof({}), '[A-Z]*INT(EGER)?|DATE|VARCHAR|BOOLEAN|\"NULL\"')",
          value),
      fmt::format("CAST({} AS VARCHAR)", value));
}

// Maps a function and the number of its arguments to DuckDB's SQL.
const std::map<std::pair<std::string, std::size_t>, std::string>& spark_functions() {
  static const auto functions = [] {
    std::map<std::pair<std::string, std::size_t>, std::string> all = {
        {{"ceil", 1}, "CAST(ceil({0}) AS BIGINT)"},
        {{"date", 1}, "CAST({0} AS DATE)"},
        {{"date_trunc", 2},
         unless("lower({0}) NOT IN ('year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', "
                "'second')",
                "date_trunc({0}, {1})")},
        {{"floor", 1}, "CAST(floor({0}) AS BIGINT)"},
        {{"if", 3}, "CASE WHEN {0} THEN {1} ELSE {2} END"},
        {{"isnotnull", 1}, "({0}) IS NOT NULL"},
        {{"isnull", 1}, "({0}) IS NULL"},
        {{"nullif", 2}, "nullif({0}, {1})"},
        {{"round", 1}, unless_float("{0}", "round({0})")},
        {{"round", 2}, unless_float("{0}", "round({0}, {1})")},
        {{"to_date", 1}, "CAST({0} AS DATE)"},
        {{"trunc", 2},
         unless("lower({1}) NOT IN ('year', 'quarter', 'month', 'week')",
                "CAST(date_trunc({1}, {0}) AS DATE)")}};
    for (const std::string name : {"abs", "char_length", "day", "dayofmonth", "dayofyear", "hour",
                                   "length", "minute", "month", "quarter", "second", "year"})
      all[{name, 1}] = name + "({0})";
    // Java changes the case of these by rules of their own, such as ß to SS.
    for (const std::string name : {"lower", "upper"})
      all[{name, 1}] = unless("regexp_matches({0}, '[ßİŉǰΐΣΰևẖ-ẚὐ-ῼﬀ-ﬗ]')", name + "({0})");
    for (const std::string name : {"trim", "ltrim", "rtrim"}) all[{name, 1}] = name + "({0}, ' ')";
    for (const std::string name : {"substr", "substring"}) {
      all[{name, 2}] = unless("{1} < 0", "substring({0}, {1})");
      all[{name, 3}] = unless("{1} < 0 OR {2} < 0",
                              "substring({0}, CASE WHEN {1} = 0 THEN 1 ELSE {1} END, {2})");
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

// In Java, $ also matches before a last line end.
std::string with_javas_end(const std::string& pattern) {
  std::string result;
  bool is_escaped = false;
  bool is_in_class = false;
  for (const char c : pattern) {
    if (!is_escaped && (c == '[' || c == ']')) is_in_class = c == '[';
    if (!is_escaped && !is_in_class && c == '$')
      result += R"((?:\r\n|[\n\r\x{85}\x{2028}\x{2029}])?)";
    result += c;
    is_escaped = !is_escaped && c == '\\';
  }
  return result;
}

std::string translate(Tokens tokens);

std::string translate_cast(Tokens tokens) {
  const auto as = std::ranges::find_if(
      tokens, [&](const Token& token) { return token.depth == tokens[0].depth && token.is("as"); });
  if (as == tokens.end()) refuse_part("CAST");
  const std::string value = translate({tokens.begin(), as});
  std::string type;
  for (const Token& token : Tokens(as + 1, tokens.end())) type += lower(token.text);
  // Spark cuts off a fraction where DuckDB rounds it.
  if (contains(Names{"tinyint", "smallint", "int", "integer", "bigint", "long"}, type))
    return fmt::format("CAST(trunc({}) AS {})", value, type);
  if (type == "string") return as_string(value);
  std::string cast = fmt::format("CAST({} AS {})", value, type);
  if (type == "date" || type == "double") return cast;
  if (type.starts_with("decimal(") &&
      type.find_first_not_of("decimal(,)0123456789") == std::string::npos)
    return unless_float(value, cast);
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
  if (name == "concat") {
    std::ranges::transform(values, values.begin(), as_string);
    return join(values, " || ");
  }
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
    return {
        "SIMILAR TO " +
            enclose("(?s:.*)(?:" + with_javas_end(string_of(tokens[1], true)) + ")(?s:.*)", '\''),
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
  constexpr std::size_t kMostBytes = std::size_t{1} << 20;
  Names parts;
  while (!tokens.empty()) {
    if (tokens[0].depth > kMostDepth) refuse_part("so many nested brackets");
    auto [sql, used] = translate_first(tokens);
    if (sql.size() > kMostBytes) refuse_part("so many nested functions");
    parts.push_back(std::move(sql));
    tokens = tokens.subspan(used);
  }
  return join(parts, " ");
}

}  // namespace

std::string from_spark_sql(const std::string& expression, const Schema& columns, Use use) {
  const std::string sql = "(" + translate(tokenize(expression)) + ")";
  const std::vector<Token> tokens = tokenize(sql);
  const bool joins_text = std::ranges::any_of(tokenize(expression),
                                              [](const Token& token) { return token.text == "|"; });
  std::string result;
  const char* copied = sql.data();
  for (const Token& token : tokens) {
    const auto column = std::ranges::find_if(columns, [&token](const Column& each) {
      return token.kind == Token::Kind::kQuotedName &&
             equal_ignoring_case(each.name, token.unquoted());
    });
    if (column == columns.end()) continue;
    const Type& type = column->type;
    if (joins_text && has_part(type, [](const Type& part) {
          return part.kind == kFloat || part.kind == kDecimal ||
                 (part.is_dated() && part.kind != kDate);
        }))
      refuse_part("|| beside the column " + column->name);
    // Spark compares a float with a literal as doubles, where DuckDB does so as floats.
    if (!has_part(type, [](const Type& part) { return part.kind == kFloat && part.size == 32; }))
      continue;
    if (use == Use::kValue || type.is_nested()) refuse_part("the float column " + column->name);
    result.append(copied, token.text.data()).append(fmt::format("CAST({} AS DOUBLE)", token.text));
    copied = token.text.data() + token.text.size();
  }
  return result + copied;
}

}  // namespace floodmark::delta
