#include "data/cell_text.h"

#include <arrow/util/decimal.h>

#include <nlohmann/json.hpp>

#include "data/cell_json.h"
#include "data/geometry.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark {
namespace {

std::string uuid_text(const Uuid& uuid) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text(36, '-');
  for (std::size_t i = 0, at = 0; i < uuid.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) ++at;
    const auto byte = static_cast<unsigned char>(uuid[i]);
    text[at++] = kDigits[byte >> 4];
    text[at++] = kDigits[byte & 15];
  }
  return text;
}

Uuid parse_uuid(std::string_view text) {
  Uuid uuid{};
  std::size_t digits = 0;
  for (const char c : text) {
    if (c == '-') continue;
    const int digit = hex_digit(c);
    if (digit < 0 || digits == 2 * uuid.size()) throw BadValue(text, "is not a UUID");
    char& byte = uuid[digits++ / 2];
    byte = static_cast<char>(byte * 16 + digit);
  }
  if (digits != 2 * uuid.size()) throw BadValue(text, "is not a UUID");
  return uuid;
}

bool parse_boolean(std::string_view text) {
  const auto truth = try_parse_boolean(text);
  if (!truth) throw BadValue(text, "is not a boolean");
  return *truth;
}

std::string decimal_text(__int128_t unscaled, int scale) {
  const auto size =
      unscaled < 0 ? -static_cast<__uint128_t>(unscaled) : static_cast<__uint128_t>(unscaled);
  std::string text = fmt::format("{:0{}}", size, scale + 1);
  if (scale > 0) text.insert(text.size() - static_cast<std::size_t>(scale), 1, '.');
  return unscaled < 0 ? "-" + text : text;
}

// A fast path for a few plain digits that fit the type as they are.
std::optional<__int128_t> short_decimal(std::string_view text, const Type& type) {
  constexpr std::size_t kMaxDigits = 18;
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const auto point = std::min(text.find('.'), text.size());
  const auto places = static_cast<int>(text.size() - std::min(point + 1, text.size()));
  if (point == 0 || text.size() > kMaxDigits || places > type.scale ||
      std::cmp_greater(point, type.size - type.scale))
    return std::nullopt;
  std::int64_t digits = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (at == point) continue;
    if (!is_digit(text[at])) return std::nullopt;
    digits = digits * 10 + (text[at] - '0');
  }
  __int128_t value = negative ? -digits : digits;
  for (int place = places; place < type.scale; ++place) value *= 10;
  return value;
}

[[noreturn]] void fail_misfit(std::string_view text, const Type& type) {
  throw BadValue(text, "does not fit in " + to_string(type));
}

void append_decimal(ColumnBuilder& column, std::string_view text) {
  const Type& type = column.type();
  if (const auto value = has_text_layout(type) ? std::nullopt : short_decimal(text, type))
    return column.append_fixed(*value);
  if (const auto special = non_finite(text); special && has_text_layout(type)) {
    return column.append_bytes(*special);
  }
  if (non_finite(text)) fail_misfit(text, type);
  const Decimal number = Decimal::parse(text);
  if (type.size == 0) {
    // An unlimited decimal keeps its own scale: 1.50 is not 1.5.
    const auto point = text.find('.');
    const bool plain =
        point != std::string_view::npos && text.find_first_of("eE") == std::string_view::npos;
    return column.append_bytes(number.text(plain ? static_cast<int>(text.size() - point - 1) : 0));
  }
  if (number.scale() > type.scale || number.whole_digits() > type.size - type.scale) {
    fail_misfit(text, type);
  }
  if (has_text_layout(type)) return column.append_bytes(number.text(type.scale));
  column.append_fixed(arrow::Decimal128(replace_all(number.text(type.scale), ".", "")).ToBytes());
}

}  // namespace

std::optional<bool> try_parse_boolean(std::string_view text) {
  if (text.size() > 5) return std::nullopt;
  const std::string word = lower(text);
  if (word == "true" || word == "t" || word == "1" || word == "yes" || word == "y") return true;
  if (word == "false" || word == "f" || word == "0" || word == "no" || word == "n") return false;
  return std::nullopt;
}

std::string cell_text(const ColumnView& column, const Type& type, std::int64_t row) {
  if (has_text_layout(type)) return std::string(column.bytes(row));
  switch (type.kind) {
    case kBoolean: return column.boolean(row) ? "true" : "false";
    case kInteger: return std::to_string(column.integer(row));
    case kFloat:
      return type.size == 32 ? float_text(column.fixed<float>(row))
                             : float_text(column.fixed<double>(row));
    case kDecimal: return decimal_text(column.fixed<__int128_t>(row), type.scale);
    case kDate: return date_text(column.fixed<std::int32_t>(row));
    case kTime: return time_text(column.fixed<std::int64_t>(row));
    case kTimestamp:
    case kTimestampTz:
      return timestamp_text(column.fixed<std::int64_t>(row), ticks_per_second(type),
                            type.kind == kTimestampTz);
    case kInterval: return interval_text(column.fixed<Interval>(row));
    case kUuid: return uuid_text(column.fixed<Uuid>(row));
    case kGeometry: return to_hex(Geometry::parse(column.bytes(row), type.size).extended());
    case kList:
    case kStruct:
    case kMap: {
      std::string json;
      append_json(json, column, type, row);
      return json;
    }
    default: return std::string(column.bytes(row));
  }
}

void append_text(ColumnBuilder& column, std::string_view text) {
  const Type& type = column.type();
  switch (type.kind) {
    case kBoolean: return column.append_boolean(parse_boolean(text));
    case kInteger: return column.append_integer(parse_integer(text));
    case kFloat:
      return type.size == 32 ? column.append_fixed(parse_float(text))
                             : column.append_fixed(parse_double(text));
    case kDecimal: return append_decimal(column, text);
    case kDate: return column.append_fixed(parse_date(text));
    case kTime: return column.append_fixed(parse_time(text));
    case kTimestamp:
    case kTimestampTz: return column.append_fixed(parse_timestamp(text, ticks_per_second(type)));
    case kInterval: return column.append_fixed(parse_interval(text));
    case kUuid: return column.append_fixed(parse_uuid(text));
    case kBinary: return column.append_bytes(text);
    case kGeometry: return column.append_bytes(Geometry::parse(from_hex(text)).bytes_for(type));
    case kList:
    case kStruct:
    case kMap: return append_parsed(column, JsonValue::parse(text));
    case kJson:
      // DuckDB's bulk writer would store it unchecked.
      if (!nlohmann::json::accept(text)) throw BadValue(text, "is not valid JSON");
      return column.append_bytes(text);
    default:
      if (!is_utf8(text)) throw BadValue(text, "is not valid UTF-8");
      if (type.size != 0 && std::cmp_greater(utf8_length(text), type.size)) {
        throw BadValue(text, fmt::format("is longer than {} characters", type.size));
      }
      return column.append_bytes(text);
  }
}

std::string printable_text(const ColumnView& column, const Type& type, std::int64_t row) {
  return type.kind == kBinary ? "\\x" + to_hex(column.bytes(row)) : cell_text(column, type, row);
}

std::shared_ptr<arrow::ArrayData> repeated(const Type& type, const std::optional<std::string>& text,
                                           std::int64_t rows) {
  ColumnBuilder column(type);
  text ? append_text(column, *text) : column.append_null();
  const auto one = column.finish();
  const ColumnView view(*one);
  for (std::int64_t row = 0; row < rows; ++row) column.append_from(view, 0);
  return column.finish();
}

std::string raw_of_text(const Type& type, std::string_view text) {
  const auto one = repeated(type, std::string(text), 1);
  const ColumnView view(*one);
  return type.kind == kBoolean ? std::string(1, view.boolean(0) ? '\1' : '\0')
                               : std::string(view.raw(0));
}

std::shared_ptr<arrow::ArrayData> column_of_raw(const Type& type, std::string_view raw) {
  ColumnBuilder column(type);
  const int width = type.kind == kBoolean ? 1 : layout_of(type)->byte_width();
  if (width > 0 && std::cmp_not_equal(width, raw.size()))
    throw BadValue(fmt::format("{} bytes are not a value of type {}", raw.size(), to_string(type)));
  if (width <= 0) column.append_bytes(raw);
  for (const char byte : width > 0 ? raw : "") column.append_fixed(byte);
  return column.finish();
}

std::string canonical_text(const Type& type, std::string_view text) {
  ColumnBuilder builder(type);
  append_text(builder, text);
  return cell_text(ColumnView(*builder.finish()), type, 0);
}

}  // namespace floodmark
