#include "data/number_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/failure.h"
#include "base/text.h"

namespace floodmark {
namespace {

// This exceeds PostgreSQL's largest numeric, yet is small enough to print in full.
constexpr int kMaxExponent = 200'000;

std::string_view take_digits(std::string_view& text) {
  const auto count =
      static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

template <typename Float>
std::string shortest_text(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

// A fast path for text that is exactly how the number prints.
template <typename Float>
std::optional<Float> parse_shortest(std::string_view text) {
  Float value = 0;
  std::array<char, 32> buffer{};
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
    return std::nullopt;
  const char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr;
  return std::isfinite(value) && text == std::string_view(buffer.data(), end) ? std::optional(value)
                                                                              : std::nullopt;
}

template <typename Float>
std::optional<Float> try_parse_floating(std::string_view text) {
  if (const auto value = parse_shortest<Float>(text)) return value;
  if (const auto special = non_finite(text)) {
    if (*special == "NaN") return std::numeric_limits<Float>::quiet_NaN();
    return std::numeric_limits<Float>::infinity() * (special->starts_with('-') ? -1 : 1);
  }
  const auto exact = Decimal::try_parse(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Float value = 0;
  if (!exact || std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
    return std::nullopt;
  const bool is_exact = Decimal::parse(shortest_text(value)) == exact ||
                        Decimal::parse(shortest_text(static_cast<double>(value))) == exact;
  return is_exact ? std::optional(value) : std::nullopt;
}

template <typename Float>
Float parse_floating(std::string_view text) {
  if (const auto value = try_parse_floating<Float>(text)) return *value;
  Decimal::parse(text);  // Throws if the text is not a number.
  throw BadValue(text, fmt::format("would be rounded in a {}-bit float", sizeof(Float) * 8));
}

}  // namespace

std::optional<Decimal> Decimal::try_parse(std::string_view text) {
  Decimal number;
  number.negative_ = text.starts_with('-');
  if (number.negative_ || text.starts_with('+')) text.remove_prefix(1);
  number.digits_ = take_digits(text);
  number.point_ = static_cast<int>(number.digits_.size());
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    number.digits_ += take_digits(text);
  }
  if (number.digits_.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    const auto exponent = try_parse_integer(text.substr(text.substr(1).starts_with('+') ? 2 : 1));
    if (!exponent || *exponent > kMaxExponent || *exponent < -kMaxExponent) return std::nullopt;
    number.point_ += static_cast<int>(*exponent);
  } else if (!text.empty()) {
    return std::nullopt;
  }
  const auto first = number.digits_.find_first_not_of('0');
  if (first == std::string::npos) return Decimal();
  number.digits_ = number.digits_.substr(first, number.digits_.find_last_not_of('0') - first + 1);
  number.point_ -= static_cast<int>(first);
  return number;
}

Decimal Decimal::parse(std::string_view text) {
  auto number = try_parse(text);
  if (!number) throw BadValue(text, "is not a finite number");
  return *std::move(number);
}

int Decimal::whole_digits() const { return std::max(point_, 0); }

int Decimal::scale() const { return std::max(significant_digits() - point_, 0); }

std::string Decimal::text(int scale) const {
  const auto digit = [this](int place) {
    return place >= 0 && place < significant_digits() ? digits_[place] : '0';
  };
  std::string result = negative_ ? "-" : "";
  for (int place = std::min(0, point_ - 1); place < point_; ++place) result += digit(place);
  scale = std::max(scale, this->scale());
  if (scale > 0) result += '.';
  for (int place = point_; place < point_ + scale; ++place) result += digit(place);
  return result;
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  const auto sign = [](const Decimal& d) { return d.negative_ ? -1 : (d.is_positive() ? 1 : 0); };
  if (sign(*this) != sign(other)) return sign(*this) <=> sign(other);
  const auto size = point_ != other.point_ ? point_ <=> other.point_ : digits_ <=> other.digits_;
  return negative_ ? 0 <=> size : size;
}

std::optional<std::int64_t> try_parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::int64_t parse_integer(std::string_view text) {
  if (const auto plain = try_parse_integer(text)) return *plain;
  const auto number = Decimal::try_parse(text);
  if (!number || number->scale() > 0) throw BadValue(text, "is not an integer");
  if (const auto whole = try_parse_integer(number->text())) return *whole;
  throw BadValue(text, "does not fit in a 64-bit integer");
}

std::optional<std::string_view> non_finite(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (equal_ignoring_case(text, "nan")) return "NaN";
  if (!equal_ignoring_case(text, "inf") && !equal_ignoring_case(text, "infinity")) {
    return std::nullopt;
  }
  return negative ? "-Infinity" : "Infinity";
}

std::string float_text(double value) { return shortest_text(value); }
std::string float_text(float value) { return shortest_text(value); }
double parse_double(std::string_view text) { return parse_floating<double>(text); }
std::optional<double> try_parse_double(std::string_view text) {
  return try_parse_floating<double>(text);
}
float parse_float(std::string_view text) { return parse_floating<float>(text); }

}  // namespace floodmark
