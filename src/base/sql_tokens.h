// Just enough of SQL's grammar to tell code from strings, quoted names and comments.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace floodmark {

struct Token {
  enum class Kind : std::uint8_t { kWord, kNumber, kString, kQuotedName, kParameter, kSymbol };

  Kind kind;
  std::string_view text;  // A view into the SQL, with any quotes.
  int depth;              // Counts the enclosing brackets. A bracket is outside itself.

  bool is(std::string_view word) const { return equal_ignoring_case(text, word); }
  std::string unquoted() const;
};

// Leaves out white space and comments. Refuses an unclosed string, comment or bracket, which would
// swallow the conditions that floodmark adds.
std::vector<Token> tokenize(std::string_view sql);

// Wraps the user's SQL in parentheses, without any trailing semicolon or comment.
std::string parenthesized(std::string_view sql);

// Splits at commas outside brackets and quotes, and trims the parts. The parts may be names
// rather than SQL, so a stray quote is no error.
Names split_list(std::string_view list);

}  // namespace floodmark
