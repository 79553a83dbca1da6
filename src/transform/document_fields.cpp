#include "transform/document_fields.h"

#include "base/failure.h"
#include "data/number_text.h"
#include "data/time_text.h"

namespace floodmark {
namespace {

// These numbers are stored in the run log.
enum Seen : std::uint16_t {
  kSeenTruth = 1,
  kSeenInteger = 2,
  kSeenFraction = 4,  // Both a decimal and a double hold it.
  kSeenDouble = 8,    // It has an exponent, or as many digits as a double.
  kSeenDecimal = 16,  // No double holds it.
  kSeenText = 32,
  kSeenDate = 64,
  kSeenTimestamp = 128,
  kSeenInstant = 256,
  kSeenArray = 512,
  kSeenObject = 1024,
  kSeenLarge = 2048,  // An integer that a double would round.
  kSeenUuid = 4096,
  kSeenBytes = 8192,
};
constexpr unsigned kSeenNumbers =
    kSeenInteger | kSeenLarge | kSeenFraction | kSeenDouble | kSeenDecimal;
constexpr unsigned kSeenStrings = kSeenText | kSeenDate | kSeenTimestamp | kSeenInstant;

unsigned shape_of_integer(std::int64_t number) {
  constexpr std::int64_t kLargestExact = std::int64_t{1} << 53;
  return number > kLargestExact || number < -kLargestExact ? kSeenLarge : kSeenInteger;
}

unsigned shape_of_number(const std::string& text) {
  constexpr int kExactDigits = 15;
  const bool is_double = try_parse_double(text).has_value();
  // Only a double has a zero with a sign.
  if (text[0] == '-' && text.find_first_not_of("-0.") == std::string::npos) return kSeenDouble;
  if (const auto integer = try_parse_integer(text)) return shape_of_integer(*integer);
  if (!is_double || text.find_first_of(".eE") == std::string::npos) return kSeenDecimal;
  return text.find_first_of("eE") != std::string::npos ||
                 Decimal::parse(text).significant_digits() > kExactDigits
             ? kSeenDouble
             : kSeenFraction;
}

// Removes the pattern from the start of the text, if it is there. A digit in it stands for any
// digit that is no higher.
bool skip(std::string_view& text, std::string_view pattern) {
  const auto fits = [](char c, char most) {
    return is_digit(most) ? is_digit(c) && c <= most : c == most;
  };
  if (!std::ranges::equal(text.substr(0, pattern.size()), pattern, fits)) return false;
  text.remove_prefix(pattern.size());
  return true;
}

// Only ISO 8601 counts as a time, and only where a timestamp holds it as it is written.
unsigned shape_of_string(const std::string& text) {
  std::string_view rest = text;
  if (!skip(rest, "9999-19-39") || !Instant::try_parse(text)) return kSeenText;
  if (rest.empty()) return kSeenDate;
  const bool has_t = skip(rest, "T");
  if ((!has_t && !skip(rest, " ")) || rest.starts_with("24") || !skip(rest, "29:59"))
    return kSeenText;
  const bool has_seconds = skip(rest, ":59");
  if (has_seconds && skip(rest, ".")) {
    for (int digit = 0; skip(rest, digit < kMicrosecondDigits ? "9" : "0");) ++digit;
  }
  if (rest.empty()) return kSeenTimestamp;
  // 2025-03-01 10:00-11:00 is an hour's meeting.
  const bool has_zone =
      skip(rest, "Z") || ((has_t || has_seconds) && (skip(rest, "+19") || skip(rest, "-19")) &&
                          (rest.empty() || skip(rest, ":59") || skip(rest, "59")));
  return has_zone && rest.empty() ? kSeenInstant : kSeenText;
}

unsigned shape_of(const JsonValue& value) {
  switch (value.kind) {
    case JsonValue::Kind::kNull: return 0;
    case JsonValue::Kind::kTruth: return kSeenTruth;
    case JsonValue::Kind::kNumber: return shape_of_number(value.text);
    case JsonValue::Kind::kString: return shape_of_string(value.text);
    case JsonValue::Kind::kArray: return kSeenArray;
    case JsonValue::Kind::kObject: break;
  }
  switch (value.unwrapped().value_or(std::pair(kJson, "")).first) {
    case kText: return kSeenText;
    case kInteger: return shape_of_integer(try_parse_integer(value.plain_text()).value_or(0));
    case kDecimal: return kSeenDecimal;
    case kFloat: return kSeenDouble;
    case kUuid: return kSeenUuid;
    case kBinary: return kSeenBytes;
    case kTimestampTz: return kSeenInstant;
    default: return kSeenObject;
  }
}

Type type_of_shapes(unsigned shapes) {
  const auto within = [shapes](unsigned allowed) { return (shapes & ~allowed) == 0; };
  if (shapes == 0) return Type::of(kUntyped);
  if (within(kSeenTruth)) return Type::of(kBoolean);
  if (within(kSeenInteger | kSeenLarge)) return Type::integer(64);
  if (within(kSeenNumbers))
    return (shapes & (kSeenDouble | kSeenDecimal | kSeenLarge)) == kSeenDouble ? Type::floating(64)
                                                                               : Type::of(kDecimal);
  if (within(kSeenUuid)) return Type::of(kUuid);
  if (within(kSeenBytes)) return Type::of(kBinary);
  if (within(kSeenDate)) return Type::of(kDate);
  if (within(kSeenDate | kSeenTimestamp)) return Type::of(kTimestamp);
  if (within(kSeenInstant)) return Type::of(kTimestampTz);
  return Type::of(within(kSeenStrings) ? kText : kJson);
}

}  // namespace

DocumentFields& DocumentFields::at(std::span<const std::string> path) {
  if (path.empty()) return *this;
  const auto [found, is_new] = positions_.try_emplace(path[0], fields_.size());
  if (is_new) {
    // What is kept whole is so in every letter case, since masks ignore that.
    const std::size_t first =
        first_spellings_.try_emplace(lower(path[0]), fields_.size()).first->second;
    fields_.push_back(first < fields_.size() ? fields_[first].blank()
                                             : DocumentFields("", std::max(levels_ - 1, 0)));
    fields_.back().name_ = path[0];
  }
  return fields_[found->second].at(path.subspan(1));
}

DocumentFields DocumentFields::blank() const {
  DocumentFields copy = *this;
  copy.shapes_ = 0;
  for (DocumentFields& field : copy.fields_) field = field.blank();
  return copy;
}

const DocumentFields* DocumentFields::find(std::span<const std::string> path) const {
  if (path.empty()) return this;
  const auto found = positions_.find(path[0]);
  return found != positions_.end() ? fields_[found->second].find(path.subspan(1)) : nullptr;
}

bool DocumentFields::learn(const JsonValue& value) {
  const unsigned shape = shape_of(value);
  bool has_changed = false;
  if ((shapes_ & shape) != shape) {
    const Type before = type();
    shapes_ |= shape;
    has_changed = type() != before || shape == kSeenArray;
  }
  if (shape != kSeenObject || (levels_ == 0 && fields_.empty())) return has_changed;
  for (const JsonValue& member : value.items) {
    if (!member.is_null() && (levels_ > 0 || positions_.contains(member.name)))
      has_changed = at({&member.name, 1}).learn(member) || has_changed;
  }
  return has_changed;
}

void DocumentFields::follow(const DocumentFields& before) {
  const TypeKind was = before.type().kind;

  if ((was == kInteger || was == kDecimal) && type().kind == kFloat) shapes_ |= kSeenDecimal;
  for (DocumentFields& field : fields_) {
    if (const DocumentFields* same = before.find({&field.name_, 1})) field.follow(*same);
  }
}

std::size_t DocumentFields::count() const {
  std::size_t total = fields_.size();
  for (const DocumentFields& field : fields_) total += field.count();
  return total;
}

bool DocumentFields::has_objects() const { return (shapes_ & kSeenObject) != 0; }
bool DocumentFields::has_arrays() const { return (shapes_ & kSeenArray) != 0; }

Type DocumentFields::type() const {
  return type_of_shapes(levels_ > 0 ? shapes_ & ~unsigned{kSeenObject} : shapes_);
}

// A field is an array of its name, its levels, its shapes, and then its own fields.
std::string DocumentFields::text() const {
  std::string text = "[";
  append_json_string(text, name_);
  text += fmt::format(",{},{}", levels_, shapes_);
  for (const DocumentFields& field : fields_) text += "," + field.text();
  return text + "]";
}

DocumentFields DocumentFields::from_json(const JsonValue& json) {
  constexpr std::size_t kOwnItems = 3;
  if (json.items.size() < kOwnItems) throw BadValue("it is too short");
  DocumentFields own(json.items[0].text, static_cast<int>(parse_integer(json.items[1].text)));
  own.shapes_ = static_cast<unsigned>(parse_integer(json.items[2].text));
  for (const JsonValue& item : std::span(json.items).subspan(kOwnItems)) {
    DocumentFields field = from_json(item);
    own.at({&field.name_, 1}) = field;
  }
  return own;
}

DocumentFields DocumentFields::parse(const std::string& text) {
  try {
    return from_json(JsonValue::parse(text));
  } catch (const BadValue&) {
    fail(ErrorKind::kDestination,
         "the table's state has a damaged list of fields. Reload it with --full-refresh.");
  }
}

}  // namespace floodmark
