#include "formats/formulas.h"

#include "base/text.h"

namespace floodmark::files {
namespace {

// Spreadsheets in East Asian locales take the full-width signs for the plain ones.
constexpr std::array<std::string_view, 2> kEqualsSigns = {"=", "\uFF1D"};
constexpr std::array<std::string_view, 6> kOtherSigns = {"+",      "-",      "@",
                                                         "\uFF0B", "\uFF0D", "\uFF20"};
constexpr std::array<std::string_view, 3> kWideBlanks = {"\uFEFF", "\u00A0", "\u3000"};

bool is_blank_byte(char c) { return static_cast<unsigned char>(c) <= ' '; }

bool take_any(std::string_view& text, std::span<const std::string_view> starts) {
  const auto start = std::ranges::find_if(
      starts, [text](std::string_view each) { return text.starts_with(each); });
  if (start != starts.end()) text.remove_prefix(start->size());
  return start != starts.end();
}

// Strips leading white space. For speed, it returns "" if a plain word follows.
std::string_view possible_formula(std::string_view text) {
  while (!text.empty()) {
    if (is_blank_byte(text[0])) {
      text.remove_prefix(1);
    } else if (is_ascii(text[0]) && is_word_char(text[0])) {
      return {};
    } else if (!take_any(text, kWideBlanks)) {
      break;
    }
  }
  return text;
}

std::string_view without_last(std::string_view text, bool (*is_dropped)(char)) {
  while (!text.empty() && is_dropped(text.back())) text.remove_suffix(1);
  return text;
}

// Whether an opening bracket after this text would call a function. After a space it would not if
// the name follows another word, as in "- call Ann (sales)".
bool ends_in_function(std::string_view text) {
  const std::string_view named = without_last(text, is_blank_byte);
  const std::string_view before = without_last(named, is_word_char);
  if (std::ranges::all_of(named.substr(before.size()), is_digit)) return false;
  const std::string_view previous = without_last(before, is_blank_byte);
  return named.size() == text.size() || previous.empty() || !is_word_char(previous.back());
}

// A program is called as program|topic!item, and a file as [file]sheet!cell, 'file'!cell or
// 'file'#cell.
bool calls_something(std::string_view text) {
  bool names_target = false;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    const char c = text[at];
    const bool follows_quote = at > 0 && text[at - 1] == '\'';
    if (c == '(' && ends_in_function(text.substr(0, at))) return true;
    if ((c == '!' && (names_target || follows_quote)) || (c == '#' && follows_quote)) return true;
    names_target = names_target || c == '|' || c == ']';
  }
  return false;
}

}  // namespace

bool begins_like_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text = possible_formula(text);
  return !text.empty() && (take_any(text, kEqualsSigns) || take_any(text, kOtherSigns));
}

bool is_live_formula(std::string_view text) {
  text = possible_formula(text);
  return !text.empty() &&
         (take_any(text, kEqualsSigns) || (take_any(text, kOtherSigns) && calls_something(text)));
}

}  // namespace floodmark::files
