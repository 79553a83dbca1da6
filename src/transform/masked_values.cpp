#include "transform/masked_values.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <cmath>
#include <random>

#include <nlohmann/json.hpp>
#include "base/failure.h"
#include "data/cell_json.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark {
namespace {

using Hashed = std::array<unsigned char, EVP_MAX_MD_SIZE>;

std::string bytes_of(const Hashed& hashed, unsigned size, bool succeeded) {
  if (!succeeded) fail(ErrorKind::kData, "OpenSSL cannot compute the hash that a mask needs.");
  return {reinterpret_cast<const char*>(hashed.data()), size};
}

std::string digest(const EVP_MD* method, std::string_view text) {
  Hashed hashed{};
  unsigned size = 0;
  const int done = EVP_Digest(text.data(), text.size(), hashed.data(), &size, method, nullptr);
  return to_hex(bytes_of(hashed, size, done == 1));
}

std::string version_4_uuid(std::string bytes) {
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return canonical_text(Type::of(kUuid), to_hex(bytes.substr(0, 16)));
}

// Keeps the `first` and `last` characters and stars the rest. If that would hide none, hides all.
std::string starred(std::string_view text, std::size_t first, std::size_t last) {
  const std::size_t length = utf8_length(text);
  if (length <= first + last) first = last = 0;
  std::string result;
  std::size_t begun = 0;
  for (const char c : text) {
    const bool begins = (static_cast<unsigned char>(c) & 0xC0) != 0x80;
    if (begins) ++begun;
    if (begun > 0 && (begun <= first || begun > length - last)) {
      result += c;
    } else if (begins) {
      result += '*';
    }
  }
  return result;
}

std::string digits_of(std::string text) {
  std::erase_if(text, [](char c) { return !is_digit(c); });
  return text;
}

std::string email(std::string_view text) {
  const auto at = text.rfind('@');
  if (at == std::string_view::npos || at == 0) return starred(text, 2, 2);
  return starred(text.substr(0, at), 1, 1).append(text.substr(at));
}

// A number without its sign, cut at the point. It is exact where a double is not.
struct Magnitude {
  explicit Magnitude(const std::string& text) {
    const Decimal number = Decimal::parse(trim(text));
    if (number.whole_digits() >= kMaxFixedDecimalDigits)
      throw BadValue(text, "is too large for its mask");
    is_negative = number < Decimal();
    const Names parts = split(number.text(1), '.');
    for (const char c : digits_of(parts.at(0))) whole = whole * 10 + (c - '0');
    fraction = parts.at(1);
  }

  // Rounds to the nearest multiple, with ties to even.
  __int128_t rounded(__int128_t step) const {
    const __int128_t twice_rest = 2 * (whole % step) + (fraction[0] >= '5' ? 1 : 0);
    const bool is_exact = fraction == "0" || fraction == "5";
    const bool up =
        twice_rest > step || (twice_rest == step && (!is_exact || whole / step % 2 == 1));
    return (whole / step + (up ? 1 : 0)) * (is_negative ? -step : step);
  }

  __int128_t floored(__int128_t step) const {
    const bool between = whole % step != 0 || fraction != "0";
    return is_negative ? -(whole / step + (between ? 1 : 0)) * step : whole / step * step;
  }

  bool is_negative = false;
  __int128_t whole = 0;
  std::string fraction;
};

// Returns "-043-03" for March of 44 BC.
std::string year_and_month(const std::string& text) {
  const std::string date = date_text(static_cast<std::int32_t>(Instant::parse(trim(text)).day()));
  const Names parts = split(date, '-');
  const std::int64_t year = parse_integer(parts.at(0));
  return fmt::format("{:04}-{}", date.ends_with("BC") ? 1 - year : year, parts.at(1));
}

class Masker {
  using enum Mask::Algorithm;

 public:
  Masker(const Mask& mask, Type to)
      : mask_(mask), to_(std::move(to)), count_(try_parse_integer(mask.parameter).value_or(0)) {}

  std::string operator()(const std::string& text) {
    switch (mask_.algorithm) {
      case kSha256: return digest(EVP_sha256(), text);
      case kMd5: return digest(EVP_md5(), text);
      case kHmac: return to_hex(hmac_sha256(mask_.parameter, text));
      case kRedact: return "REDACTED";
      case kEmail: return email(text);
      case kPhone:
      case kCreditCard:
      case kSsn: return some_digits(digits_of(text));
      case kPartial: return starred(text, count_, count_);
      case kFirstLetter: return starred(text, 1, 0);
      case kStars: return starred(text, 0, 0);
      case kFixed: return mask_.parameter;
      case kNone:
      case kFields: return text;
      case kUuid: return version_4_uuid(hmac_sha256(mask_.parameter, text));
      case kSequential:
        return std::to_string(
            mask_.numbers->try_emplace(text, mask_.numbers->size() + 1).first->second);
      case kRandom: return to_.kind == kText ? letters(utf8_length(text)) : number(text);
      case kRound:
      case kRange:
      case kNoise: return number(text);
      case kDateShift: return shifted(text);
      case kYearOnly: {
        const std::string month = year_and_month(text);
        return month.substr(0, month.rfind('-'));
      }
      case kMonthYear: break;
    }
    return year_and_month(text);
  }

 private:
  std::string some_digits(const std::string& digits) const {
    if (mask_.algorithm == kPhone && digits.size() >= 10) return digits.substr(0, 3) + "-***-****";
    if (mask_.algorithm == kSsn && digits.size() == 9) return "***-**-" + digits.substr(5);
    return starred(digits, 0, mask_.algorithm == kCreditCard && digits.size() >= 12 ? 4 : 0);
  }

  std::int64_t random_between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }

  std::string letters(std::size_t count) {
    constexpr std::string_view kLetters =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    std::string text(count, ' ');
    for (char& c : text) c = kLetters[random_between(0, kLetters.size() - 1)];
    return text;
  }

  std::string number(const std::string& text) {
    if (const auto special = non_finite(text)) return std::string(*special);
    if (mask_.algorithm == kRound) {
      const __int128_t multiple = Magnitude(text).rounded(count_);
      return to_.kind == kFloat ? float_text(static_cast<double>(multiple))
                                : fmt::to_string(multiple);
    }
    if (mask_.algorithm == kRange) {
      const __int128_t low = Magnitude(text).floored(count_);
      return fmt::format("{}-{}", low, low + count_);
    }
    const std::string exact = Decimal::parse(trim(text)).text();
    if (mask_.algorithm == kRandom && to_.kind == kInteger) {
      std::string digits = digits_of(exact).substr(0, 18);
      for (char& c : digits)
        c = static_cast<char>('0' + random_between(&c == digits.data() ? 1 : 0, 9));
      return digits;
    }
    double value = 0;
    std::from_chars(exact.data(), exact.data() + exact.size(), value);
    const double change = std::uniform_real_distribution(-1.0, 1.0)(random_) * std::abs(value);
    value = mask_.algorithm == kNoise ? value + change * parse_double(mask_.parameter)
                                      : std::abs(value) + change;
    return to_.kind == kFloat ? float_text(value) : fmt::format("{:.{}f}", value, to_.scale);
  }

  // The shift is never zero days.
  std::string shifted(const std::string& text) {
    if (non_finite(text)) return text;
    Instant time = Instant::parse(trim(text));
    time.seconds += random_between(1, count_) * (2 * random_between(0, 1) - 1) * kSecondsPerDay;
    return to_.is_timestamp() ? time.text(to_.kind == kTimestampTz)
                              : date_text(static_cast<std::int32_t>(time.day()));
  }

  const Mask& mask_;
  Type to_;
  std::int64_t count_;  // The parameter, if it is a whole number.
  std::mt19937_64 random_{std::random_device()()};
};

bool is_document(std::string_view text) {
  return (text.starts_with('{') || text.starts_with('[')) && nlohmann::json::accept(text);
}

// Carries out one FieldMask on the JSON of values.
class FieldMasker {
 public:
  explicit FieldMasker(const FieldMask& field) : field_(field) {}

  // `type` is the value's. Inside JSON, it stays kJson.
  void apply(JsonValue& value, const Type& type, std::size_t step = 0) {
    if (step == field_.path.size()) return replace(value, type);
    const bool is_array = value.kind == JsonValue::Kind::kArray;
    const auto is_meant = [&](const JsonValue& item) {
      return !is_array && equal_folded(item.name, field_.path[step]);
    };
    if (!field_.mask && step + 1 == field_.path.size()) std::erase_if(value.items, is_meant);
    for (JsonValue& item : value.items) {
      if (!is_array && !is_meant(item)) continue;
      const Column* field = type.kind == kStruct ? find_column(type.children, item.name) : nullptr;
      const Type& inner =
          field != nullptr
              ? field->type
              : (type.kind == kList || type.kind == kMap ? type.children.back().type : json_);
      apply(item, inner, is_array ? step : step + 1);
    }
  }

 private:
  static Type type_in_json(const JsonValue& value) {
    if (value.kind != JsonValue::Kind::kNumber) return Type::of(kText);
    return try_parse_integer(value.text) ? Type::integer(64) : Type::floating(64);
  }

  void replace(JsonValue& value, const Type& type) {
    if (value.is_null()) return;
    const Mask& mask = field_.mask.value();
    const Type to =
        mask.result_type({join(field_.path, "."), type.kind == kJson ? type_in_json(value) : type});
    Masker& masker = maskers_.try_emplace(to_string(to), mask, to).first->second;
    std::string text = value.plain_text();
    if (type.padded) text.erase(text.find_last_not_of(' ') + 1);
    if (type.kind == kBinary && mask.keeps_apart()) text = from_hex(text.substr(2));
    value.text = masker(text);
    value.kind = to.is_number() && !non_finite(value.text) ? JsonValue::Kind::kNumber
                                                           : JsonValue::Kind::kString;
    value.items.clear();
  }

  const FieldMask& field_;
  Type json_ = Type::of(kJson);
  std::map<std::string, Masker> maskers_;  // By the type that each gives.
};

}  // namespace

std::string hmac_sha256(std::string_view key, std::string_view text) {
  Hashed hashed{};
  unsigned size = 0;
  const auto* done =
      HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), hashed.data(), &size);
  return bytes_of(hashed, size, done != nullptr);
}

std::shared_ptr<arrow::ArrayData> masked(const arrow::ArrayData& values, const Type& from,
                                         const Mask& mask, const Column& to,
                                         std::int64_t first_row) {
  const ColumnView input(values);
  ColumnBuilder output(to.type);
  Masker masker(mask, to.type);
  std::vector<FieldMasker> fields(mask.fields.begin(), mask.fields.end());
  const auto text_of = mask.keeps_apart() ? cell_text : printable_text;
  for (std::int64_t row = 0; row < values.length; ++row) {
    try {
      if (input.is_null(row)) {
        output.append_null();
      } else if (fields.empty()) {
        append_text(output, masker(text_of(input, from, row)));
      } else if (from.kind == kText && !is_document(input.bytes(row))) {
        output.append_from(input, row);
      } else {
        JsonValue value = JsonValue::parse(cell_text(input, from, row));
        for (FieldMasker& field : fields) field.apply(value, from);
        to.type.is_nested() ? append_parsed(output, value) : output.append_bytes(value.json());
      }
    } catch (const BadValue& cause) {
      fail_at(to.name, first_row + row, cause);
    }
  }
  return output.finish();
}

}  // namespace floodmark
