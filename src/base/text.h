// Small operations on names and messages. Letter case is ASCII only, as in the SQL engines.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace floodmark {

using Names = std::vector<std::string>;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
inline bool is_word_char(char c) {
  return is_digit(c) || is_upper(c) || is_lower(c) || c == '_' || !is_ascii(c);
}
// Returns -1 if `c` is not a hex digit.
inline int hex_digit(char c) {
  // A lookup table avoids branches that the processor cannot predict.
  static constexpr auto kValues = [] {
    std::array<std::int8_t, 256> values{};
    values.fill(-1);
    for (std::int8_t i = 0; i < 16; ++i) {
      values.at(i < 10 ? '0' + i : 'a' + i - 10) = i;
      values.at(i < 10 ? '0' + i : 'A' + i - 10) = i;
    }
    return values;
  }();
  return kValues[static_cast<unsigned char>(c)];
}

std::string lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
// Those two know only ASCII's letters, as SQL does. These two know all of Unicode's.
std::string folded(std::string_view text);
bool equal_folded(std::string_view a, std::string_view b);
std::string_view trim(std::string_view text);
Names split(std::string_view text, char separator);
std::string join(const Names& parts, std::string_view separator = ", ");
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Wraps the text in `mark`, doubling each mark inside.
std::string enclose(std::string_view text, char mark);
std::string to_hex(std::string_view bytes);
// Throws BadValue.
std::string from_hex(std::string_view digits);
// Returns 128 random bits, in hex.
std::string random_id();

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
inline bool contains(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}
inline bool is_within(const Names& part, const Names& whole) {
  return std::ranges::all_of(part,
                             [&whole](const std::string& name) { return contains(whole, name); });
}

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);
std::size_t utf8_length(std::string_view text);
// Returns at most `bytes` bytes, without splitting a character.
std::string_view utf8_prefix(std::string_view text, std::size_t bytes);
// Returns the start of the text, with control characters and broken UTF-8 escaped.
std::string excerpt(std::string_view text, std::size_t bytes);

// Returns " Did you mean X?" if a candidate is near, else "".
std::string suggestion(std::string_view typed, const Names& candidates);
// Returns the index of `typed` in `choices`, or refuses, naming `what` and the choices.
std::size_t choose(std::string_view what, std::string_view typed,
                   std::span<const std::string_view> choices);

}  // namespace floodmark
