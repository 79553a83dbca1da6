#include "plan/job/volatile_sql.h"

#include "base/sql_tokens.h"

namespace floodmark {
namespace {

bool is_volatile_word(const Token& token) {
  static const Names words = {"now",
                              "now64",
                              "today",
                              "current_timestamp",
                              "get_current_timestamp",
                              "current_localtimestamp",
                              "current_date",
                              "current_time",
                              "localtimestamp",
                              "clock_timestamp",
                              "statement_timestamp",
                              "transaction_timestamp",
                              "utc_timestamp",
                              "sysdate",
                              "getdate",
                              "random",
                              "rand",
                              "gen_random_uuid",
                              "'now'"};
  return contains(words, lower(token.text));
}

}  // namespace

bool is_volatile(const std::string& sql) {
  return std::ranges::any_of(tokenize(sql), is_volatile_word);
}

Names volatile_aliases(const std::string& sql) {
  Names aliases;
  const std::vector<Token> tokens = tokenize(sql);
  int outer_depth = 0;       // The bracket depth of the latest SELECT.
  std::optional<int> depth;  // Set while inside a volatile item.
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.is("select")) outer_depth = token.depth;
    if (is_volatile_word(token)) depth = token.depth;
    if (!depth || token.depth > *depth) continue;
    depth = token.depth;
    const bool ends_item =
        i + 2 == tokens.size() || tokens[i + 2].is(",") || tokens[i + 2].is("from");
    if (token.is("as") && ends_item) aliases.push_back(lower(tokens[i + 1].unquoted()));
    const bool is_between_items = token.is(",") && token.depth == outer_depth;
    if ((token.is("as") && ends_item) || is_between_items || token.is("from")) depth.reset();
  }
  return aliases;
}

}  // namespace floodmark
