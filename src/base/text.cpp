#include "base/text.h"

#include <arrow/util/utf8.h>
#include <unicode/unistr.h>

#include <numeric>
#include <random>

#include "base/failure.h"
#include "base/printable.h"

namespace floodmark {
namespace {

// Swapping two neighbouring letters counts as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> above(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before = above;
    above = row;
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

char lower_char(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_char);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_char, lower_char);
}

std::string folded(std::string_view text) {
  std::string result;
  return icu::UnicodeString::fromUTF8(text).foldCase().toUTF8String(result);
}

bool equal_folded(std::string_view a, std::string_view b) {
  return is_ascii(a) && is_ascii(b) ? equal_ignoring_case(a, b) : folded(a) == folded(b);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

Names split(std::string_view text, char separator) {
  Names parts;
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.emplace_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string join(const Names& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string enclose(std::string_view text, char mark) {
  return mark + replace_all(text, std::string(1, mark), std::string(2, mark)) + mark;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const char c : bytes) {
    hex += kDigits[static_cast<unsigned char>(c) >> 4];
    hex += kDigits[static_cast<unsigned char>(c) & 15];
  }
  return hex;
}

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

std::string from_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  if (digits.size() % 2 != 0 ||
      std::ranges::any_of(digits, [](char c) { return hex_digit(c) < 0; }))
    throw BadValue(digits, "is not hexadecimal");
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(hex_digit(digits[2 * i]) * 16 + hex_digit(digits[2 * i + 1]));
  return bytes;
}

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return (bits & 0x8080808080808080) == 0;
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(text);
}

std::size_t utf8_length(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

std::string_view utf8_prefix(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

std::string excerpt(std::string_view text, std::size_t bytes) {
  const std::string_view shown = utf8_prefix(text, bytes);
  return printable(shown) + (shown.size() < text.size() ? "..." : "");
}

std::string suggestion(std::string_view typed, const Names& candidates) {
  std::size_t least = std::max<std::size_t>(1, typed.size() / 3) + 1;
  const std::string* nearest = nullptr;
  for (const auto& candidate : candidates) {
    const std::size_t distance = edit_distance(lower(typed), lower(candidate));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format(" Did you mean {}?", *nearest) : "";
}

std::size_t choose(std::string_view what, std::string_view typed,
                   std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, lower(typed));
  if (found == choices.end()) {
    refuse("unknown {} '{}'.{} Use one of: {}.", what, typed,
           suggestion(typed, {choices.begin(), choices.end()}), fmt::join(choices, ", "));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace floodmark
