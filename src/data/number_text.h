// Numbers as exact text. The parsers throw BadValue rather than round.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace floodmark {

// A finite decimal number of any length.
class Decimal {
 public:
  // Takes a sign, a fraction and an exponent.
  static std::optional<Decimal> try_parse(std::string_view text);
  static Decimal parse(std::string_view text);

  // Prints no exponent, and at least `scale` digits after the point.
  std::string text(int scale = 0) const;
  // These count the digits before the point, after it, and without leading or trailing zeros.
  int whole_digits() const;
  int scale() const;
  int significant_digits() const { return static_cast<int>(digits_.size()); }
  bool is_positive() const { return !negative_ && !digits_.empty(); }

  std::strong_ordering operator<=>(const Decimal& other) const;
  bool operator==(const Decimal&) const = default;

 private:
  bool negative_ = false;
  std::string digits_;  // No zero at either end; empty for zero.
  int point_ = 0;       // The value is 0.digits * 10^point_.
};

std::optional<std::int64_t> try_parse_integer(std::string_view text);
// Also takes "7.0" and "1e3".
std::int64_t parse_integer(std::string_view text);

// Returns "NaN", "Infinity" or "-Infinity" if the text means one of them.
std::optional<std::string_view> non_finite(std::string_view text);

// Returns the shortest text that reads back as the same number.
std::string float_text(double value);
std::string float_text(float value);
// These reject a number that differs from what float_text() prints for the result.
double parse_double(std::string_view text);
std::optional<double> try_parse_double(std::string_view text);
float parse_float(std::string_view text);

}  // namespace floodmark
