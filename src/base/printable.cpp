#include "base/printable.h"

#include <fmt/format.h>

#include "base/text.h"

namespace floodmark {
namespace {

// Returns "" if the text does not start with valid UTF-8.
std::string_view first_character(std::string_view text) {
  for (std::size_t size = 1; size <= std::min<std::size_t>(4, text.size()); ++size) {
    if (is_utf8(text.substr(0, size))) return text.substr(0, size);
  }
  return {};
}

std::uint32_t code_point(std::string_view character) {
  std::uint32_t code = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) code &= 0x7FU >> character.size();
  for (const char c : character.substr(1)) code = code << 6 | (c & 0x3F);
  return code;
}

bool is_unsafe(std::uint32_t code) {
  const auto is_in = [code](std::uint32_t first, std::uint32_t last) {
    return code >= first && code <= last;
  };
  const bool is_control = code < 0x20 || is_in(0x7F, 0x9F);
  const bool ends_line = is_in(0x2028, 0x2029);
  const bool sets_direction =
      code == 0x061C || is_in(0x200E, 0x200F) || is_in(0x202A, 0x202E) || is_in(0x2066, 0x2069);
  return is_control || ends_line || sets_direction;
}

std::string short_escape(std::uint32_t code) {
  if (code == '\n' || code == '\t') return code == '\n' ? "\\n" : "\\t";
  return code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
}

template <typename Escape>
std::string escaped(std::string_view text, Escape escape) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    if (character.empty()) {
      result += "\\x" + to_hex(text.substr(0, 1));
    } else if (const std::uint32_t code = code_point(character); is_unsafe(code)) {
      result += escape(code);
    } else {
      result += character;
    }
    text.remove_prefix(std::max<std::size_t>(character.size(), 1));
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return escaped(text, short_escape); }

std::string with_unicode_escapes(std::string_view text) {
  return escaped(text, [](std::uint32_t code) { return fmt::format("\\u{:04x}", code); });
}

}  // namespace floodmark
