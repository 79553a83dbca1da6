#include "data/json_value.h"

#include <simdjson.h>

#include <arrow/util/base64.h>
#include "base/failure.h"
#include "data/cell_text.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark {
namespace {

namespace ondemand = simdjson::ondemand;
using JsonKind = JsonValue::Kind;

void read_value(ondemand::value value, JsonValue& into, int depth) {
  if (depth > kMaxJsonDepth)
    throw BadValue(fmt::format("its JSON is nested more than {} deep", kMaxJsonDepth));
  switch (value.type()) {
    case ondemand::json_type::object:
      into.kind = JsonKind::kObject;
      for (ondemand::field member : value.get_object()) {
        into.items.emplace_back().name = member.unescaped_key().value();
        read_value(member.value(), into.items.back(), depth + 1);
      }
      return;
    case ondemand::json_type::array:
      into.kind = JsonKind::kArray;
      for (ondemand::value item : value.get_array())
        read_value(item, into.items.emplace_back(), depth + 1);
      return;
    case ondemand::json_type::string:
      into.kind = JsonKind::kString;
      into.text = value.get_string().value();
      return;
    default: break;
  }
  into.text = trim(value.raw_json_token());
  if (into.text == "null") return;
  into.kind = into.text == "true" || into.text == "false" ? JsonKind::kTruth : JsonKind::kNumber;
  if (into.kind == JsonKind::kNumber &&
      (into.text.empty() || !is_digit(into.text.back()) ||
       into.text.find_first_not_of("+-.0123456789eE") != std::string::npos))
    throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
}

[[noreturn]] void fail_in_binary(std::string_view value, std::string_view problem) {
  throw BadValue(value,
                 fmt::format("{} in binary JSON (--full-refresh would keep it as it is)", problem));
}

void check_number_fits(const std::string& number) {
  // These are the limits of PostgreSQL's numeric.
  constexpr int kMaxWholeDigits = 131'072;
  constexpr int kMaxScale = 16'383;
  const auto value = Decimal::try_parse(number);
  if (!value || value->whole_digits() > kMaxWholeDigits || value->scale() > kMaxScale)
    fail_in_binary(number, "has too many digits");
  if (number[0] == '-' && value == Decimal()) fail_in_binary(number, "would lose its sign");
}

void check_value_fits(const JsonValue& value) {
  if (value.kind == JsonKind::kNumber) check_number_fits(value.text);
  for (const std::string* text : {&value.text, &value.name}) {
    if (text->find('\0') != std::string::npos)
      fail_in_binary(*text, "holds a NUL character, which cannot be");
  }
  std::vector<std::string_view> names;
  for (const JsonValue& item : value.items) {
    check_value_fits(item);
    if (value.kind == JsonKind::kObject) names.push_back(item.name);
  }
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end())
    fail_in_binary(*twice, "is a key twice in one object, and would be so only once");
}

std::optional<std::pair<TypeKind, std::string>> unwrapped_binary(const JsonValue& binary) {
  constexpr std::size_t kUuidDigits = 32;
  const JsonValue* encoded = binary.find("base64");
  const JsonValue* subtype = binary.find("subType");
  const auto bytes = arrow::util::base64_decode(encoded != nullptr ? encoded->text : "-");
  if (subtype == nullptr || !bytes.ok()) return std::nullopt;
  const std::string digits = to_hex(*bytes);
  if (subtype->text == "04" && digits.size() == kUuidDigits)
    return std::pair(kUuid, canonical_text(Type::of(kUuid), digits));
  return subtype->text == "00" ? std::optional(std::pair(kBinary, "\\x" + digits)) : std::nullopt;
}

void make_canonical(JsonValue& value) {
  if (const auto number =
          value.kind == JsonKind::kNumber ? Decimal::try_parse(value.text) : std::nullopt)
    value.text = number->text();
  if (value.kind == JsonKind::kObject) std::ranges::stable_sort(value.items, {}, &JsonValue::name);
  for (JsonValue& item : value.items) make_canonical(item);
}

}  // namespace

JsonValue JsonValue::parse(std::string_view json) {
  thread_local ondemand::parser parser;
  // simdjson treats a scalar as an ordinary value only inside brackets.
  std::string padded = fmt::format("[{}]", json);
  const std::size_t size = padded.size();
  padded.append(simdjson::SIMDJSON_PADDING, ' ');
  JsonValue whole;
  bool is_one_value = false;
  try {
    ondemand::document document = parser.iterate(padded.data(), size, padded.size());
    read_value(document.get_value(), whole, -1);
    is_one_value = document.at_end() && whole.items.size() == 1;
  } catch (const simdjson::simdjson_error&) {
    is_one_value = false;
  }
  if (!is_one_value) throw BadValue(json, "is not valid JSON");
  return std::move(whole.items[0]);
}

const JsonValue* JsonValue::find(std::string_view member) const {
  const auto found = std::ranges::find(items.rbegin(), items.rend(), member, &JsonValue::name);
  return kind == Kind::kObject && found != items.rend() ? &*found : nullptr;
}

void JsonValue::write(std::string& json) const {
  if (kind == Kind::kString) return append_json_string(json, text);
  if (kind < Kind::kArray) {
    json += is_null() ? "null" : text;
    return;
  }
  json += kind == Kind::kArray ? '[' : '{';
  for (const JsonValue& item : items) {
    if (&item != items.data()) json += ',';
    if (kind == Kind::kObject) append_json_string(json, item.name);
    item.write(kind == Kind::kObject ? json += ':' : json);
  }
  json += kind == Kind::kArray ? ']' : '}';
}

std::string JsonValue::json() const {
  std::string json;
  write(json);
  return json;
}

std::optional<std::pair<TypeKind, std::string>> JsonValue::unwrapped() const {
  if (kind != Kind::kObject || items.size() != 1 || !items[0].name.starts_with('$'))
    return std::nullopt;
  const JsonValue& inner = items[0];
  if (inner.kind == Kind::kString) {
    if (inner.name == "$oid") return std::pair(kText, inner.text);
    if (inner.name == "$numberLong" || inner.name == "$numberInt")
      return std::pair(kInteger, inner.text);
    if (inner.name == "$numberDecimal") return std::pair(kDecimal, inner.text);
    if (inner.name == "$numberDouble") return std::pair(kFloat, inner.text);
    const auto time = inner.name == "$date" ? Instant::try_parse(inner.text) : std::nullopt;
    return time ? std::optional(std::pair(kTimestampTz, time->text(true))) : std::nullopt;
  }
  if (inner.name == "$binary") return unwrapped_binary(inner);
  const JsonValue* count = inner.name == "$date" ? inner.find("$numberLong") : nullptr;
  const auto millis = count != nullptr ? try_parse_integer(count->text) : std::nullopt;
  if (!millis) return std::nullopt;
  return std::pair(kTimestampTz, Instant::from_ticks(*millis, 1000).text(true));
}

std::string JsonValue::plain_text() const {
  if (kind < Kind::kArray) return text;
  const auto inner = unwrapped();
  return inner ? inner->second : json();
}

void append_json_string(std::string& json, std::string_view text) {
  json += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') json += '\\';
    if (c == '\n') {
      json += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ') {
      json += fmt::format("\\u{:04x}", c);
    } else {
      json += c;
    }
  }
  json += '"';
}

void check_json_fits(std::string_view json, JsonForm form) {
  if (form == JsonForm::kBinary) check_value_fits(JsonValue::parse(json));
}

std::string canonical_json(std::string_view json) {
  JsonValue value = JsonValue::parse(json);
  make_canonical(value);
  return value.json();
}

}  // namespace floodmark
