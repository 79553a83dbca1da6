#include "connectors/mysql/binlog/packed_values.h"

#include <fmt/ranges.h>
#include <chrono>
#include <span>

#include "connectors/mysql/binlog/byte_reader.h"
#include "data/cell_text.h"
#include "data/time_text.h"

namespace floodmark::mysql::binlog {
namespace {

// Nine digits take four bytes.
constexpr int kGroupDigits = 9;
constexpr std::array<int, 10> kBytesForDigits = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
constexpr int kFractionBits = 24;
// Converts a fraction of so many bytes to microseconds.
constexpr std::array<std::int64_t, 4> kFractionUnits = {0, 10'000, 100, 1};

int bytes_for_digits(int digits) {
  return digits / kGroupDigits * 4 + kBytesForDigits.at(digits % kGroupDigits);
}

// The bytes are one signed number, stored with its top bit flipped.
std::int64_t packed_in(std::string_view bytes, std::size_t whole_bytes) {
  const std::size_t fraction_bits = 8 * (bytes.size() - whole_bytes);
  const auto number = static_cast<std::int64_t>(ByteReader(bytes).big_endian(bytes.size()) -
                                                (std::uint64_t{1} << (8 * bytes.size() - 1)));
  const std::uint64_t size = number < 0 ? -static_cast<std::uint64_t>(number) : number;
  const std::uint64_t micros =
      size % (std::uint64_t{1} << fraction_bits) * kFractionUnits.at(fraction_bits / 8);
  const std::uint64_t packed = (size >> fraction_bits << kFractionBits) + micros;
  return static_cast<std::int64_t>(number < 0 ? -packed : packed);
}

}  // namespace

std::size_t decimal_bytes(int precision, int scale) {
  constexpr int kMostDigits = 81;
  if (precision < 1 || precision > kMostDigits || scale > precision)
    fail_malformed("an impossible decimal");
  return bytes_for_digits(precision - scale) + bytes_for_digits(scale);
}

void append_decimal(std::string& text, std::string_view bytes, int precision, int scale) {
  if (bytes.size() != decimal_bytes(precision, scale))
    fail_malformed("a decimal of the wrong size");
  const bool is_negative = (bytes[0] & 0x80) == 0;
  std::size_t at = 0;
  const auto append_group = [&](int digits) {
    std::uint32_t value = 0;
    for (int i = 0; i < kBytesForDigits.at(digits); ++i, ++at)
      value = value << 8 | static_cast<std::uint8_t>(bytes[at] ^ (at == 0 ? 0x80 : 0) ^
                                                     (is_negative ? 0xFF : 0));
    text.append(digits, '0');
    for (auto digit = text.rbegin(); digits-- > 0; value /= 10)
      *digit++ = static_cast<char>('0' + value % 10);
  };
  if (is_negative) text += '-';
  const std::size_t start = text.size();
  text += '0';
  const int whole = precision - scale;
  append_group(whole % kGroupDigits);
  for (int i = 0; i < whole / kGroupDigits; ++i) append_group(kGroupDigits);
  text.erase(start, std::min(text.find_first_not_of('0', start), text.size() - 1) - start);
  if (scale > 0) text += '.';
  for (int i = 0; i < scale / kGroupDigits; ++i) append_group(kGroupDigits);
  append_group(scale % kGroupDigits);
}

TimeParts date_in(std::string_view bytes) {
  const auto bits = static_cast<unsigned>(ByteReader(bytes).number(3));
  return {.year = bits >> 9, .month = bits >> 5 & 15, .day = bits & 31};
}

TimeParts time_in(std::string_view bytes) { return unpack_time(packed_in(bytes, 3)); }
TimeParts datetime_in(std::string_view bytes) { return unpack_datetime(packed_in(bytes, 5)); }

TimeParts timestamp_in(std::string_view bytes) {
  namespace chrono = std::chrono;
  ByteReader reader(bytes);
  const auto seconds = static_cast<unsigned>(reader.big_endian(4));
  const std::size_t width = reader.rest().size();
  const auto micros = static_cast<unsigned>(reader.big_endian(width) * kFractionUnits.at(width));
  if (seconds == 0 && micros == 0) return {};
  const chrono::year_month_day date(chrono::sys_days(chrono::days(seconds / kSecondsPerDay)));
  return {false,
          static_cast<unsigned>(static_cast<int>(date.year())),
          static_cast<unsigned>(date.month()),
          static_cast<unsigned>(date.day()),
          seconds / 3600 % 24,
          seconds / 60 % 60,
          seconds % 60,
          micros};
}

TimeParts unpack_time(std::int64_t packed) {
  const std::uint64_t size = packed < 0 ? -static_cast<std::uint64_t>(packed) : packed;
  const auto clock = static_cast<unsigned>(size >> kFractionBits);
  return {.is_negative = packed < 0,
          .hour = clock >> 12 & 1023,
          .minute = clock >> 6 & 63,
          .second = clock & 63,
          .micros = static_cast<unsigned>(size % (1U << kFractionBits))};
}

TimeParts unpack_datetime(std::int64_t packed) {
  TimeParts parts = unpack_time(packed);
  const auto date =
      static_cast<unsigned>(static_cast<std::uint64_t>(packed) >> (kFractionBits + 17));
  parts.hour &= 31;
  parts.year = (date >> 5) / 13;
  parts.month = (date >> 5) % 13;
  parts.day = date & 31;
  return parts;
}

std::string uuid_text(std::string_view bytes) {
  return canonical_text(Type::of(kUuid), to_hex(bytes));
}

std::string address_text(std::string_view bytes) {
  if (bytes.size() == 4)
    return fmt::format(
        "{}", fmt::join(std::span(reinterpret_cast<const std::uint8_t*>(bytes.data()), 4), "."));
  ByteReader reader(bytes);
  std::array<std::uint64_t, 8> words{};
  // Unlike inet_ntop(), the server also shortens a single word of zeros.
  std::size_t gap = words.size();
  std::size_t longest = 0;
  for (std::size_t i = 0, zeros = 0; i < words.size(); ++i) {
    words.at(i) = reader.big_endian(2);
    zeros = words.at(i) == 0 ? zeros + 1 : 0;
    if (zeros <= longest) continue;
    longest = zeros;
    gap = i + 1 - zeros;
  }
  if (gap == 0 && (longest == 6 || (longest == 5 && words[5] == 0xFFFF)))
    return (longest == 6 ? "::" : "::ffff:") + address_text(bytes.substr(12));
  const std::span all(words);
  return fmt::format("{:x}{}{:x}", fmt::join(all.first(gap), ":"), longest > 0 ? "::" : "",
                     fmt::join(all.subspan(gap + longest), ":"));
}

}  // namespace floodmark::mysql::binlog
