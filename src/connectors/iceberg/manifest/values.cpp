#include "connectors/iceberg/manifest/values.h"

#include <cmath>
#include <numbers>
#include "data/cell_text.h"
#include "data/time_text.h"

namespace floodmark::iceberg {
namespace {

using AvroKind = AvroType::Kind;

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
T value_in(std::string_view bytes) {
  if (bytes.size() != sizeof(T)) throw BadValue("a bound or a partition value in it is damaged");
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

double real_of_binary(std::string_view binary) {
  return binary.size() == sizeof(float) ? value_in<float>(binary) : value_in<double>(binary);
}

__int128_t digits_of_binary(std::string_view binary) {
  __uint128_t digits = !binary.empty() && (binary[0] & 0x80) != 0 ? ~__uint128_t{0} : 0;
  for (const char byte : binary) digits = (digits << 8) | static_cast<std::uint8_t>(byte);
  return static_cast<__int128_t>(digits);
}

bool is_decimal(const Datum& datum) {
  return member(datum.type().json, "logicalType") == "decimal";
}
bool is_whole(const Datum& datum) {
  return datum.type().kind == AvroKind::kInt || datum.type().kind == AvroKind::kLong;
}
bool is_real(const Datum& datum) {
  return datum.type().kind == AvroKind::kFloat || datum.type().kind == AvroKind::kDouble;
}

std::size_t decimal_bytes(const Type& type) {
  return static_cast<std::size_t>(
      std::ceil(((type.size * std::numbers::log2e * std::numbers::ln10) + 1) / 8));
}

}  // namespace

std::int64_t integer_of_binary(std::string_view binary) {
  return binary.size() == sizeof(std::int32_t) ? value_in<std::int32_t>(binary)
                                               : value_in<std::int64_t>(binary);
}

std::string binary_of_digits(__int128_t digits) {
  std::string binary = bytes_of(digits);
  std::ranges::reverse(binary);
  while (binary.size() > 1 && digits_of_binary(std::string_view(binary).substr(1)) == digits)
    binary.erase(0, 1);
  return binary;
}

std::string binary_of_text(const Type& type, const std::string& text) {
  const std::string raw = raw_of_text(type, text);
  return type.kind == kDecimal ? binary_of_digits(value_in<__int128_t>(raw)) : raw;
}

std::string text_of_binary(const Type& type, std::string_view binary) {
  std::string raw(binary);
  if (type.kind == kInteger) return std::to_string(integer_of_binary(binary));
  if (type.kind == kDecimal) raw = bytes_of(digits_of_binary(binary));
  if (type.kind == kFloat && type.size == 64) raw = bytes_of(real_of_binary(binary));
  if (type.is_timestamp() && binary.size() == sizeof(std::int32_t))
    return date_text(value_in<std::int32_t>(binary));
  return cell_text(ColumnView(*column_of_raw(type, raw)), type, 0);
}

std::string binary_of(const Datum& datum) {
  if (datum.type().kind == AvroKind::kInt)
    return bytes_of(static_cast<std::int32_t>(datum.integer()));
  if (datum.type().kind == AvroKind::kLong) return bytes_of(datum.integer());
  return is_decimal(datum) ? binary_of_digits(digits_of_binary(datum.bytes()))
                           : std::string(datum.bytes());
}

bool is_below(const Datum& a, const Datum& b) {
  if (is_whole(a)) return a.integer() < b.integer();
  if (is_real(a))
    return std::strong_order(real_of_binary(a.bytes()), real_of_binary(b.bytes())) < 0;
  return is_decimal(a) ? digits_of_binary(a.bytes()) < digits_of_binary(b.bytes())
                       : a.bytes() < b.bytes();
}

std::string key_of_partition(int spec_id, const Datum& partition) {
  AvroBytes key;
  key.integer(spec_id);
  for (const Datum& value : partition.items()) {
    if (value.is_null()) {
      key.none();
    } else {
      key.some().text(is_whole(value)  ? bytes_of(value.integer())
                      : is_real(value) ? bytes_of(real_of_binary(value.bytes()))
                                       : binary_of(value));
    }
  }
  return key.bytes;
}

Json avro_type_of(const Type& type, int id) {
  const std::string name = fmt::format("fixed_{}", id);
  switch (type.kind) {
    case kBoolean: return "boolean";
    case kInteger: return type.size == 64 ? "long" : "int";
    case kDate: return {{"type", "int"}, {"logicalType", "date"}};
    case kTime: return {{"type", "long"}, {"logicalType", "time-micros"}};
    case kTimestamp:
    case kTimestampTz:
      return {{"type", "long"},
              {"logicalType", "timestamp-micros"},
              {"adjust-to-utc", type.kind == kTimestampTz}};
    case kUuid:
      return {{"type", "fixed"}, {"name", name}, {"size", sizeof(Uuid)}, {"logicalType", "uuid"}};
    case kDecimal:
      return {{"type", "fixed"},          {"name", name},           {"size", decimal_bytes(type)},
              {"logicalType", "decimal"}, {"precision", type.size}, {"scale", type.scale}};
    default: return "string";
  }
}

std::string avro_value_of(const Type& type, const std::string& text) {
  std::string binary = binary_of_text(type, text);
  if (type.kind == kInteger || type.kind == kTime || type.is_dated())
    return AvroBytes().integer(integer_of_binary(binary)).bytes;
  if (type.kind == kDecimal)
    binary.insert(0, decimal_bytes(type) - binary.size(), (binary[0] & 0x80) != 0 ? '\xFF' : '\0');
  return type.kind == kText ? AvroBytes().text(binary).bytes : binary;
}

}  // namespace floodmark::iceberg
