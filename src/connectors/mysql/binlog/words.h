// Splits MySQL's SQL into words. It takes any text, since a log may hold any.
#pragma once

#include <span>

#include "base/text.h"
#include "contract/query.h"

namespace floodmark::mysql::binlog {

struct Word {
  enum class Kind : std::uint8_t { kBare, kQuoted, kSymbol };

  Kind kind = Kind::kSymbol;
  std::string text;  // Without quotes or escapes.

  bool is(std::string_view other) const {
    return kind != Kind::kQuoted && equal_ignoring_case(text, other);
  }
  // `others` are separated by spaces.
  bool is_any(std::string_view others) const;
};

// The parts of sql_mode that change where a word ends.
struct Quoting {
  bool has_ansi_quotes = false;
  bool has_escapes = true;
};

// Leaves out comments, but for those that the server runs, such as /*!50100 ... */.
std::vector<Word> words_of(std::string_view sql, Quoting quoting = {}, std::size_t most = SIZE_MAX);

// Reads words in turn. Past the last, it gives empty ones.
class Words {
 public:
  explicit Words(std::span<const Word> words) : words_(words) {}

  bool empty() const { return words_.empty(); }
  const Word& peek() const;
  const Word& take();
  // Takes the words of the phrase, if they come next.
  bool skip(std::string_view phrase);
  // Takes the next word if it is one of these.
  bool skip_any(std::string_view words) { return peek().is_any(words) && (take(), true); }
  // Takes all up to the end of the phrase, if that is anywhere.
  bool skip_past(std::string_view phrase);
  bool has(std::string_view phrase) const { return Words(*this).skip_past(phrase); }
  TableName take_table(const std::string& database);
  // If a bracket opens here, takes it whole and returns what it holds.
  Words take_bracket();
  // Splits the rest at the commas outside brackets.
  std::vector<Words> items() const;

 private:
  std::span<const Word> words_;
};

}  // namespace floodmark::mysql::binlog
