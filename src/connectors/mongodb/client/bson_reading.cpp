#include "connectors/mongodb/client/bson_reading.h"

#include "data/cell_json.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark::mongodb {
namespace {

using records::Shape;

constexpr std::int64_t kMillisPerSecond = 1000;

std::string_view string_of(const bson_iter_t& value) {
  std::uint32_t length = 0;
  const char* text = bson_iter_utf8(&value, &length);
  return {text, length};
}

std::pair<bson_subtype_t, std::string_view> binary_of(const bson_iter_t& value) {
  bson_subtype_t subtype{};
  std::uint32_t length = 0;
  const std::uint8_t* bytes = nullptr;
  bson_iter_binary(&value, &subtype, &length, &bytes);
  return {subtype, {reinterpret_cast<const char*>(bytes), length}};
}

std::string decimal_text(const bson_iter_t& value) {
  bson_decimal128_t number;
  bson_iter_decimal128(&value, &number);
  std::array<char, BSON_DECIMAL128_STRING> text{};
  bson_decimal128_to_string(&number, text.data());
  return text.data();
}

void append_json(std::string& json, const bson_iter_t& value);

void append_nested(std::string& json, const bson_iter_t& value, bool is_array) {
  json += is_array ? '[' : '{';
  bson_iter_t item;
  if (!bson_iter_recurse(&value, &item)) throw BadValue("it is not valid BSON");
  for (bool first = true; bson_iter_next(&item); first = false) {
    if (!first) json += ',';
    if (!is_array) {
      append_json_string(json, name_of(item));
      json += ':';
    }
    append_json(json, item);
  }
  json += is_array ? ']' : '}';
}

// The library's own JSON has more digits than a double needs.
void append_json(std::string& json, const bson_iter_t& value) {
  switch (bson_iter_type(&value)) {
    case BSON_TYPE_NULL: json += "null"; return;
    case BSON_TYPE_BOOL:
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64: json += plain_text(value); return;
    case BSON_TYPE_UTF8: return append_json_string(json, string_of(value));
    case BSON_TYPE_ARRAY: return append_nested(json, value, true);
    case BSON_TYPE_DOCUMENT: return append_nested(json, value, false);
    case BSON_TYPE_DOUBLE:
    case BSON_TYPE_DECIMAL128:
      if (const std::string text = plain_text(value); !non_finite(text)) {
        const bool looks_whole =
            BSON_ITER_HOLDS_DOUBLE(&value) && text.find_first_of(".eE") == std::string::npos;
        json += looks_whole ? text + ".0" : text;
        return;
      }
      [[fallthrough]];
    default: json += Document().add("v", value).json().at("v").dump();
  }
}

// Handles the common cases without going through text.
bool append_directly(ColumnBuilder& builder, const bson_iter_t& value) {
  const Type& type = builder.type();
  const bson_type_t found = bson_iter_type(&value);
  std::int64_t micros = 0;
  if (type.kind == kInteger && BSON_ITER_HOLDS_INT(&value)) {
    builder.append_integer(bson_iter_as_int64(&value));
  } else if (type.kind == kFloat && type.size == 64 &&
             (found == BSON_TYPE_DOUBLE ||
              (BSON_ITER_HOLDS_INT(&value) && shape_of(value) != Shape::kLargeInteger))) {
    builder.append_fixed(bson_iter_as_double(&value));
  } else if (type.kind == kFloat && found == BSON_TYPE_DOUBLE &&
             static_cast<float>(bson_iter_double(&value)) == bson_iter_double(&value)) {
    builder.append_fixed(static_cast<float>(bson_iter_double(&value)));
  } else if (type.is_timestamp() && type.size != kNanosecondDigits &&
             found == BSON_TYPE_DATE_TIME &&
             !__builtin_mul_overflow(bson_iter_date_time(&value), kMillisPerSecond, &micros)) {
    builder.append_fixed(micros);
  } else if (type.kind == kBinary && found == BSON_TYPE_BINARY) {
    builder.append_bytes(binary_of(value).second);
  } else if (found == BSON_TYPE_UTF8) {
    append_text(builder, string_of(value));
  } else {
    return false;
  }
  return true;
}

}  // namespace

Shape shape_of(const bson_iter_t& value) {
  switch (bson_iter_type(&value)) {
    case BSON_TYPE_NULL: return Shape::kNull;
    case BSON_TYPE_BOOL: return Shape::kBoolean;
    case BSON_TYPE_INT32: return Shape::kSmallInteger;
    case BSON_TYPE_INT64:
      return std::max(records::shape_of_integer(bson_iter_int64(&value)), Shape::kInteger);
    case BSON_TYPE_DOUBLE: return Shape::kDouble;
    case BSON_TYPE_DECIMAL128: return Shape::kDecimal;
    case BSON_TYPE_UTF8: return Shape::kText;
    case BSON_TYPE_DATE_TIME: return Shape::kTime;
    case BSON_TYPE_OID: return Shape::kObjectId;
    case BSON_TYPE_BINARY: {
      const auto [subtype, bytes] = binary_of(value);
      if (subtype == BSON_SUBTYPE_UUID && bytes.size() == sizeof(Uuid)) return Shape::kUuid;
      return subtype == BSON_SUBTYPE_BINARY ? Shape::kBinary : Shape::kOther;
    }
    default: return Shape::kOther;
  }
}

std::string plain_text(const bson_iter_t& value) {
  switch (shape_of(value)) {
    case Shape::kBoolean: return bson_iter_bool(&value) ? "true" : "false";
    case Shape::kSmallInteger:
    case Shape::kInteger:
    case Shape::kLargeInteger: return std::to_string(bson_iter_as_int64(&value));
    case Shape::kDouble: return float_text(bson_iter_double(&value));
    case Shape::kDecimal: return decimal_text(value);
    case Shape::kText: return std::string(string_of(value));
    case Shape::kTime:
      return Instant::from_ticks(bson_iter_date_time(&value), kMillisPerSecond).text(true);
    case Shape::kObjectId:
      return to_hex({reinterpret_cast<const char*>(bson_iter_oid(&value)), sizeof(bson_oid_t)});
    case Shape::kUuid: return canonical_text(Type::of(kUuid), to_hex(binary_of(value).second));
    default: {
      std::string json;
      append_json(json, value);
      return json;
    }
  }
}

void append_value(ColumnBuilder& builder, const WireColumn& column, const bson_iter_t& value) {
  if (column.transport == Transport::kVerbatim)
    return builder.append_bytes(Document().add("v", value).bytes());
  if (column.type.kind == kJson) {
    std::string json;
    append_json(json, value);
    if (!is_utf8(json)) throw BadValue(json, "is not valid UTF-8");
    return builder.append_bytes(json);
  }
  if (BSON_ITER_HOLDS_NULL(&value)) return builder.append_null();
  if (!append_directly(builder, value)) append_text(builder, plain_text(value));
}

}  // namespace floodmark::mongodb
