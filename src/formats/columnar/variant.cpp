#include "formats/columnar/variant.h"

#include "data/cell_json.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "formats/format.h"

namespace floodmark::files {
namespace {

// The two low bits of a value's first byte.
enum Basic : std::uint8_t { kPrimitive, kShortString, kObject, kArray };
// The six high bits of a primitive's first byte.
enum Primitive : std::uint8_t {
  kNullId,
  kTrueId,
  kFalseId,
  kInt8Id,
  kDoubleId = 7,
  kDecimal4Id,
  kDecimal16Id = 10,
  kBinaryId = 15,
  kStringId
};

// Maps a primitive's id to its type, if it has one of a fixed width.
const std::map<int, Type>& fixed_primitives() {
  static const std::map<int, Type> types = {{3, Type::integer(8)},
                                            {4, Type::integer(16)},
                                            {5, Type::integer(32)},
                                            {6, Type::integer(64)},
                                            {7, Type::floating(64)},
                                            {11, Type::of(kDate)},
                                            {12, Type::of(kTimestampTz)},
                                            {13, Type::of(kTimestamp)},
                                            {14, Type::floating(32)},
                                            {17, Type::of(kTime)},
                                            {18, {kTimestampTz, kNanosecondDigits}},
                                            {19, {kTimestamp, kNanosecondDigits}},
                                            {20, Type::of(kUuid)}};
  return types;
}

// It is random, so that no user's object can be taken for a wrapped value.
const std::string& wrapper_key() {
  static const std::string key = random_id();
  return key;
}

[[noreturn]] void fail_damaged_variant() { throw BadValue("a variant in it is damaged"); }

std::string_view slice(std::string_view bytes, std::size_t start, std::size_t size) {
  if (start > bytes.size() || size > bytes.size() - start) fail_damaged_variant();
  return bytes.substr(start, size);
}

std::size_t unsigned_at(std::string_view bytes, std::size_t start, std::size_t size) {
  std::size_t number = 0;
  std::memcpy(&number, slice(bytes, start, size).data(), size);
  return number;
}

std::string little_endian(__int128_t number, std::size_t size) {
  return {reinterpret_cast<const char*>(&number), size};
}

std::string first_byte(Basic basic, std::size_t header) {
  return {static_cast<char>(basic | (header << 2))};
}

JsonValue json_of(const ColumnView& view, const Type& type, std::int64_t row) {
  std::string json;
  append_json(json, view, type, row);
  return JsonValue::parse(json);
}

class VariantDecoder {
 public:
  VariantDecoder(std::string_view metadata, VariantText text) : metadata_(metadata), text_(text) {}

  // A group has a value, a typed_value or both. Returns nullopt if it has neither.
  std::optional<JsonValue> group(const ColumnView& view, const Type& type, std::int64_t row) {
    std::optional<JsonValue> plain;
    std::optional<JsonValue> typed;
    for (std::size_t i = 0; i < type.children.size() && !view.is_null(row); ++i) {
      const auto& [name, part] = type.children[i];
      if (view.child(i).is_null(row)) continue;
      if (name == "typed_value") typed = shredded(view.child(i), part, row);
      if (name != "value") continue;
      if (part.kind != kBinary) fail_damaged_variant();
      bytes_left_ = view.child(i).bytes(row).size();
      plain = value(view.child(i).bytes(row), 0);
    }
    if (!plain || !typed) return plain ? std::move(plain) : std::move(typed);
    std::ranges::move(plain->items, std::back_inserter(typed->items));
    std::ranges::stable_sort(typed->items, {}, &JsonValue::name);
    return typed;
  }

 private:
  JsonValue shredded(const ColumnView& view, const Type& type, std::int64_t row) {
    JsonValue result{type.kind == kList ? JsonValue::Kind::kArray : JsonValue::Kind::kObject};
    if (type.kind == kList) {
      for (const std::int64_t at : view.elements(row))
        result.items.push_back(
            group(view.child(0), type.children[0].type, at).value_or(JsonValue{}));
      return result;
    }
    if (type.kind != kStruct) return scalar(view, type, row);
    for (std::size_t i = 0; i < type.children.size(); ++i) {
      if (auto member = group(view.child(i), type.children[i].type, row))
        result.items.emplace_back(*std::move(member)).name = type.children[i].name;
    }
    std::ranges::stable_sort(result.items, {}, &JsonValue::name);
    return result;
  }

  JsonValue scalar(const ColumnView& view, const Type& type, std::int64_t row) const {
    const auto fixed = std::ranges::find_if(fixed_primitives(), [&type](const auto& each) {
      return each.second.kind == type.kind && each.second.size == type.size;
    });
    if (text_ == VariantText::kPlain || type.kind == kInteger ||
        (type.kind != kBinary && fixed == fixed_primitives().end()))
      return json_of(view, type, row);
    std::string bytes = type.kind == kBinary ? first_byte(kPrimitive, kBinaryId) +
                                                   little_endian(view.raw(row).size(), 4)
                                             : first_byte(kPrimitive, fixed->first);
    bytes += view.raw(row);
    return {JsonValue::Kind::kObject,
            "",
            "",
            {{JsonValue::Kind::kString, to_hex(bytes), wrapper_key()}}};
  }

  static JsonValue string(std::string_view text) {
    if (!is_utf8(text)) fail_damaged_variant();
    return {JsonValue::Kind::kString, std::string(text)};
  }

  static JsonValue decimal(std::string_view bytes, std::size_t size) {
    const std::string_view digits = slice(bytes, 1, size);
    __int128_t number = (digits.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&number, digits.data(), size);
    const auto scale = static_cast<int>(unsigned_at(bytes, 0, 1));
    return {JsonValue::Kind::kNumber,
            Decimal::parse(fmt::format("{}e-{}", number, scale)).text(scale)};
  }

  JsonValue primitive(std::size_t id, std::string_view bytes) const {
    if (id == kNullId) return {};
    if (id <= kFalseId) return {JsonValue::Kind::kTruth, id == kTrueId ? "true" : "false"};
    if (id >= kDecimal4Id && id <= kDecimal16Id)
      return decimal(bytes, std::size_t{4} << (id - kDecimal4Id));
    if (id == kStringId) return string(slice(bytes, 4, unsigned_at(bytes, 0, 4)));
    const auto fixed = fixed_primitives().find(static_cast<int>(id));
    if (id != kBinaryId && fixed == fixed_primitives().end()) fail_damaged_variant();
    const Type type = id == kBinaryId ? Type::of(kBinary) : fixed->second;
    const std::string_view raw = id == kBinaryId ? slice(bytes, 4, unsigned_at(bytes, 0, 4))
                                                 : slice(bytes, 0, layout_of(type)->byte_width());
    return scalar(ColumnView(*column_of_raw(type, raw)), type, 0);
  }

  std::string key(std::size_t id) const {
    const std::size_t width = (unsigned_at(metadata_, 0, 1) >> 6) + 1;
    const std::size_t count = unsigned_at(metadata_, 1, width);
    if (id >= count) fail_damaged_variant();
    const std::size_t start = unsigned_at(metadata_, 1 + ((id + 1) * width), width);
    const std::size_t end = unsigned_at(metadata_, 1 + ((id + 2) * width), width);
    return string(slice(metadata_, 1 + ((count + 2) * width) + start, end - start)).text;
  }

  JsonValue value(std::string_view bytes, int depth) {
    // Offsets that point at one value many times would otherwise multiply it without limit.
    if (bytes_left_-- == 0) fail_damaged_variant();
    if (depth > kMaxNesting)
      throw BadValue(fmt::format("a variant in it is nested more than {} deep", kMaxNesting));
    const std::size_t basic = unsigned_at(bytes, 0, 1) & 3;
    const std::size_t header = unsigned_at(bytes, 0, 1) >> 2;
    if (basic == kPrimitive) return primitive(header, bytes.substr(1));
    if (basic == kShortString) return string(slice(bytes, 1, header));
    const bool is_object = basic == kObject;
    const std::size_t count_width = (header & (is_object ? 16 : 4)) != 0 ? 4 : 1;
    const std::size_t offset_width = (header & 3) + 1;
    const std::size_t id_width = is_object ? ((header >> 2) & 3) + 1 : 0;
    const std::size_t count = unsigned_at(bytes, 1, count_width);
    const std::size_t offsets = 1 + count_width + (count * id_width);
    const std::string_view values =
        slice(bytes, offsets + ((count + 1) * offset_width),
              unsigned_at(bytes, offsets + (count * offset_width), offset_width));
    JsonValue result{is_object ? JsonValue::Kind::kObject : JsonValue::Kind::kArray};
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t start = unsigned_at(bytes, offsets + (i * offset_width), offset_width);
      result.items.push_back(value(slice(values, start, values.size() - start), depth + 1));
      if (is_object)
        result.items.back().name =
            key(unsigned_at(bytes, 1 + count_width + (i * id_width), id_width));
    }
    std::ranges::stable_sort(result.items, {}, &JsonValue::name);
    return result;
  }

  std::string_view metadata_;
  VariantText text_;
  std::size_t bytes_left_ = 0;
};

class VariantEncoder {
 public:
  explicit VariantEncoder(const JsonValue& json) {
    collect_keys(json, 0);
    std::size_t id = 0;
    for (auto& [key, number] : ids_) number = id++;
  }

  std::string metadata() const {
    constexpr std::size_t kVersion1Sorted = 0x11;
    Names keys;
    for (const auto& [key, id] : ids_) keys.emplace_back(key);
    const std::size_t width = width_of(std::max(keys.size(), size_of(keys)));
    return little_endian(kVersion1Sorted | ((width - 1) << 6), 1) +
           little_endian(keys.size(), width) + with_offsets(keys, width);
  }

  std::string value(const JsonValue& json) const {
    constexpr std::size_t kLongestShortString = 63;
    switch (json.kind) {
      case JsonValue::Kind::kNull: return first_byte(kPrimitive, kNullId);
      case JsonValue::Kind::kTruth:
        return first_byte(kPrimitive, json.text == "true" ? kTrueId : kFalseId);
      case JsonValue::Kind::kNumber: return number(json.text);
      case JsonValue::Kind::kString:
        return json.text.size() <= kLongestShortString
                   ? first_byte(kShortString, json.text.size()) + json.text
                   : first_byte(kPrimitive, kStringId) + little_endian(json.text.size(), 4) +
                         json.text;
      default: return is_wrapped(json) ? from_hex(json.items[0].text) : container(json);
    }
  }

 private:
  static bool is_wrapped(const JsonValue& json) {
    return json.items.size() == 1 && json.items[0].name == wrapper_key();
  }
  static std::size_t width_of(std::size_t most) {
    return std::max<std::size_t>((std::bit_width(most) + 7) / 8, 1);
  }

  static std::size_t size_of(const Names& parts) {
    std::size_t size = 0;
    for (const std::string& part : parts) size += part.size();
    return size;
  }

  static std::string with_offsets(const Names& parts, std::size_t width) {
    std::string bytes = little_endian(0, width);
    std::size_t end = 0;
    for (const std::string& part : parts) bytes += little_endian(end += part.size(), width);
    return bytes + join(parts, "");
  }

  static std::string number(const std::string& text) {
    if (const auto whole = try_parse_integer(text)) {
      const std::size_t step = std::in_range<std::int8_t>(*whole)    ? 0
                               : std::in_range<std::int16_t>(*whole) ? 1
                               : std::in_range<std::int32_t>(*whole) ? 2
                                                                     : 3;
      return first_byte(kPrimitive, kInt8Id + step) + little_endian(*whole, std::size_t{1} << step);
    }
    const Decimal exact = Decimal::parse(text);
    const bool is_plain = contains(text, ".") && text.find_first_of("eE") == std::string::npos;
    const int scale = is_plain ? static_cast<int>(text.size() - text.find('.') - 1) : exact.scale();
    const int digits = std::max(exact.whole_digits() + scale, 1);
    if (digits > kMaxFixedDecimalDigits)
      return first_byte(kPrimitive, kDoubleId) + raw_of_text(Type::floating(64), text);
    const std::size_t step = digits <= 9 ? 0 : (digits <= 18 ? 1 : 2);
    return first_byte(kPrimitive, kDecimal4Id + step) + little_endian(scale, 1) +
           raw_of_text(Type::decimal(digits, scale), text).substr(0, std::size_t{4} << step);
  }

  void collect_keys(const JsonValue& json, int depth) {
    if (is_wrapped(json)) return;
    if (depth > kMaxNesting)
      throw BadValue(fmt::format("its JSON is nested more than {} deep", kMaxNesting));
    for (const JsonValue& item : json.items) {
      if (json.kind == JsonValue::Kind::kObject) ids_[item.name];
      collect_keys(item, depth + 1);
    }
  }

  std::string container(const JsonValue& json) const {
    const bool is_object = json.kind == JsonValue::Kind::kObject;
    std::vector<const JsonValue*> items;
    items.reserve(json.items.size());
    for (const JsonValue& item : json.items) items.push_back(&item);
    std::ranges::stable_sort(items, {}, &JsonValue::name);
    if (const auto twice = std::ranges::adjacent_find(items, {}, &JsonValue::name);
        is_object && twice != items.end())
      throw BadValue((*twice)->name, "is a key twice in one object, which a variant cannot hold");
    const std::size_t id_width = width_of(ids_.size());
    std::string ids;
    Names values;
    for (const JsonValue* item : items) {
      if (is_object) ids += little_endian(ids_.at(item->name), id_width);
      values.push_back(value(*item));
    }
    const std::size_t width = width_of(size_of(values));
    const std::size_t is_large = items.size() > UINT8_MAX ? 1 : 0;
    return (is_object ? first_byte(kObject, (is_large << 4) | ((id_width - 1) << 2) | (width - 1))
                      : first_byte(kArray, (is_large << 2) | (width - 1))) +
           little_endian(items.size(), is_large == 1 ? 4 : 1) + ids + with_offsets(values, width);
  }

  std::map<std::string_view, std::size_t> ids_;
};

Type unshredded_type() {
  return Type::structure({{"value", Type::of(kBinary)}, {"metadata", Type::of(kBinary)}});
}

}  // namespace

const std::shared_ptr<arrow::DataType>& variant_layout() {
  static const auto layout = arrow::struct_({arrow::field("value", arrow::binary(), false),
                                             arrow::field("metadata", arrow::binary(), false)});
  return layout;
}

std::shared_ptr<arrow::ArrayData> decode_variants(const arrow::ArrayData& values, const Type& type,
                                                  VariantText text, const std::string& column) {
  const Column* metadata = find_column(type.children, "metadata");
  const ColumnView view(values);
  ColumnBuilder json(Type::of(kJson));
  try {
    if (metadata == nullptr || metadata->type.kind != kBinary) fail_damaged_variant();
    for (std::int64_t row = 0; row < values.length; ++row) {
      if (view.is_null(row)) {
        json.append_null();
        continue;
      }
      VariantDecoder decoder(view.child(metadata - type.children.data()).bytes(row), text);
      json.append_bytes(decoder.group(view, type, row).value_or(JsonValue{}).json());
    }
  } catch (const BadValue& cause) {
    fail(ErrorKind::kData, "{}", bad_value_in(column, cause));
  }
  return json.finish();
}

std::shared_ptr<arrow::ArrayData> encode_variants(const arrow::ArrayData& json,
                                                  const std::string& column) {
  const ColumnView view(json);
  ColumnBuilder variants(unshredded_type());
  try {
    for (std::int64_t row = 0; row < json.length; ++row) {
      const JsonValue value = view.is_null(row) ? JsonValue{} : JsonValue::parse(view.bytes(row));
      const VariantEncoder encoder(value);
      variants.begin_nested();
      variants.child(0).append_bytes(encoder.value(value));
      variants.child(1).append_bytes(encoder.metadata());
    }
  } catch (const BadValue& cause) {
    fail(ErrorKind::kData, "{}", bad_value_in(column, cause));
  }
  // The two fields take no NULL, even in a row that is NULL itself.
  return arrow::ArrayData::Make(variant_layout(), json.length, {validity_of(json)},
                                variants.finish()->child_data);
}

std::shared_ptr<arrow::ArrayData> as_variants_read_back(const arrow::ArrayData& json,
                                                        const std::string& column) {
  return decode_variants(*encode_variants(json, column), unshredded_type(),
                         VariantText::kReversible, column);
}

}  // namespace floodmark::files
