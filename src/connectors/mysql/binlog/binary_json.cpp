#include "connectors/mysql/binlog/binary_json.h"

#include <arrow/util/base64.h>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "connectors/mysql/binlog/byte_reader.h"
#include "connectors/mysql/binlog/packed_values.h"
#include "data/number_text.h"

namespace floodmark::mysql::binlog {
namespace {

enum JsonType : std::uint8_t {
  kSmallObject,
  kLargeObject,
  kSmallArray,
  kLargeArray,
  kLiteral,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kReal,
  kCharacters,
  kOpaque = 15
};

// The server allows 100 levels.
constexpr int kDeepest = 128;

void append_string(std::string& json, std::string_view text) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  json += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\') {
      json += c;
    } else if (const std::size_t at = kSpecial.find(c); at != std::string_view::npos) {
      json += {'\\', kLetters[at]};
    } else {
      json += fmt::format("\\u{:04x}", c);
    }
  }
  json += '"';
}

// The server prints the shortest digits, with an exponent only past 15 zeros.
void append_real(std::string& json, double value) {
  constexpr int kMostZeros = 15;
  if (!std::isfinite(value)) fail_malformed("a JSON number that is not finite");
  if (std::signbit(value)) json += '-';
  std::array<char, 32> buffer{};
  const std::string_view shortest(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific)
          .ptr);
  const std::string_view mantissa = shortest.substr(0, shortest.find('e'));
  const std::string digits = replace_all(mantissa, ".", "");
  const auto point = static_cast<int>(parse_integer(shortest.substr(mantissa.size() + 1))) + 1;
  const auto count = static_cast<int>(digits.size());
  if (point <= -kMostZeros || (point > kMostZeros && count <= point)) {
    json += fmt::format("{}e{}", mantissa, point - 1);
  } else if (point <= 0) {
    json.append("0.").append(-point, '0').append(digits);
  } else if (point < count) {
    json.append(digits, 0, point).append(".").append(digits, point);
  } else {
    json.append(digits).append(point - count, '0').append(".0");
  }
}

std::string_view take_sized(ByteReader& reader) {
  std::uint64_t size = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const std::uint64_t byte = reader.number(1);
    size |= (byte & 0x7F) << shift;
    if (byte < 0x80) return reader.take(size);
  }
  fail_malformed("a JSON string of an impossible size");
}

// A value of one of SQL's own types.
void append_opaque(std::string& json, std::uint64_t type, std::string_view bytes) {
  constexpr std::size_t kLineLength = 76;
  ByteReader reader(bytes);
  const auto clock = [](const TimeParts& time) {
    return fmt::format("{:02}:{:02}:{:02}.{:06}", time.hour, time.minute, time.second, time.micros);
  };
  if (type == 246) {
    const auto precision = static_cast<int>(reader.number(1));
    const auto scale = static_cast<int>(reader.number(1));
    append_decimal(json, reader.rest(), precision, scale);
  } else if (type == 11) {
    const TimeParts time = unpack_time(reader.signed_number(8));
    append_string(json, (time.is_negative ? "-" : "") + clock(time));
  } else if (type == 7 || type == 10 || type == 12) {
    const TimeParts time = unpack_datetime(reader.signed_number(8));
    append_string(json, fmt::format("{:04}-{:02}-{:02}{}", time.year, time.month, time.day,
                                    type == 10 ? "" : " " + clock(time)));
  } else if (type == 253) {
    append_string(json, bytes);
  } else {
    const std::string encoded = arrow::util::base64_encode(bytes);
    std::string text = fmt::format("base64:type{}:", type);
    for (std::size_t at = 0; at < encoded.size(); at += kLineLength)
      text.append(at > 0 ? "\n" : "").append(encoded, at, kLineLength);
    append_string(json, text);
  }
}

class JsonPrinter {
 public:
  std::string print(std::string_view binary) && {
    // Six bytes spell a control character, and no value is longer for its size. Only entries that
    // share their bytes could pass this.
    most_ = 8 * binary.size() + 64;
    json_.reserve(binary.size() + 16);
    append(static_cast<std::uint8_t>(binary[0]), binary.substr(1), 0);
    return std::move(json_);
  }

 private:
  void append(std::uint64_t type, std::string_view bytes, int depth) {
    constexpr std::array<std::string_view, 3> kLiterals = {"null", "true", "false"};
    if (depth > kDeepest || json_.size() > most_) fail_malformed("a JSON value that holds itself");
    ByteReader reader(bytes);
    if (type <= kLargeArray) return append_container(type, bytes, depth);
    if (type >= kInt16 && type <= kUint64) {
      const std::size_t width = 2 << (type - kInt16) / 2;
      json_ += type % 2 == kInt16 % 2 ? std::to_string(reader.signed_number(width))
                                      : std::to_string(reader.number(width));
    } else if (type == kReal) {
      append_real(json_, std::bit_cast<double>(reader.number(8)));
    } else if (type == kCharacters) {
      append_string(json_, take_sized(reader));
    } else if (const std::uint64_t detail = reader.number(1); type == kOpaque) {
      append_opaque(json_, detail, take_sized(reader));
    } else if (type == kLiteral && detail < kLiterals.size()) {
      json_ += kLiterals.at(detail);
    } else {
      fail_malformed("a JSON value of an unknown type");
    }
  }

  void append_container(std::uint64_t type, std::string_view bytes, int depth) {
    const bool is_object = type <= kLargeObject;
    const std::size_t width = type % 2 == 0 ? 2 : 4;
    ByteReader entries(bytes);
    const std::uint64_t count = entries.number(width);
    bytes = ByteReader(bytes).take(entries.number(width));
    const auto from = [bytes](std::uint64_t offset) {
      ByteReader reader(bytes);
      reader.take(offset);
      return reader;
    };
    ByteReader keys(entries.take(is_object ? count * (width + 2) : 0));
    json_ += is_object ? '{' : '[';
    for (std::uint64_t i = 0; i < count; ++i) {
      if (i > 0) json_ += ", ";
      if (is_object) {
        ByteReader key = from(keys.number(width));
        append_string(json_, key.take(keys.number(2)));
        json_ += ": ";
      }
      const std::uint64_t inner = entries.number(1);
      const bool is_inline = inner >= kLiteral && inner <= (width == 2 ? kUint16 : kUint32);
      append(inner, is_inline ? entries.take(width) : from(entries.number(width)).rest(),
             depth + 1);
    }
    json_ += is_object ? '}' : ']';
  }

  std::string json_;
  std::size_t most_ = 0;
};

}  // namespace

// A NOT NULL column that was given no value is empty.
std::string json_text(std::string_view binary) {
  return binary.empty() ? "null" : JsonPrinter().print(binary);
}

}  // namespace floodmark::mysql::binlog
