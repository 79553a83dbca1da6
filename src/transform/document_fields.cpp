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
  kStaysText = 2048,  // It was text before it had values of other kinds.
  kSeenUuid = 4096,
  kSeenBytes = 8192,
};
constexpr unsigned kSeenNumbers = kSeenInteger | kSeenFraction | kSeenDouble | kSeenDecimal;
constexpr unsigned kSeenStrings = kSeenText | kSeenDate | kSeenTimestamp | kSeenInstant;

unsigned shape_of_number(const std::string& text) {
  constexpr int kExactDigits = 15;
  const bool is_double = try_parse_double(text).has_value();
  if (try_parse_integer(text)) return kSeenInteger;
  if (!is_double || text.find_first_of(".eE") == std::string::npos) return kSeenDecimal;
  return text.find_first_of("eE") != std::string::npos ||
                 Decimal::parse(text).significant_digits() > kExactDigits
             ? kSeenDouble
             : kSeenFraction;
}

// Only ISO 8601 counts as a time.
unsigned shape_of_string(const std::string& text) {
  constexpr std::size_t kDateSize = 10;
  const bool may_be_time =
      text.size() >= kDateSize && is_digit(text[0]) && text[4] == '-' && text[7] == '-';
  const auto time = may_be_time ? Instant::try_parse(text) : std::nullopt;
  if (!time || time->nanos % 1000 != 0 || text.ends_with("BC")) return kSeenText;
  if (text.size() == kDateSize) return kSeenDate;
  return text.find_first_of("Zz+-", kDateSize) == std::string::npos ? kSeenTimestamp : kSeenInstant;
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
    case kInteger: return kSeenInteger;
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
  if (within(kSeenInteger)) return Type::integer(64);
  if (within(kSeenNumbers))
    return (shapes & (kSeenDouble | kSeenDecimal)) == kSeenDouble ? Type::floating(64)
                                                                  : Type::of(kDecimal);
  if (within(kSeenUuid)) return Type::of(kUuid);
  if (within(kSeenBytes)) return Type::of(kBinary);
  if (within(kSeenDate)) return Type::of(kDate);
  if (within(kSeenDate | kSeenTimestamp)) return Type::of(kTimestamp);
  if (within(kSeenInstant)) return Type::of(kTimestampTz);
  return Type::of(within(kSeenStrings) || (shapes & kStaysText) != 0 ? kText : kJson);
}

}  // namespace

DocumentFields& DocumentFields::at(std::span<const std::string> path) {
  if (path.empty()) return *this;
  const auto [found, is_new] = positions_.try_emplace(path[0], fields_.size());
  if (is_new) fields_.emplace_back(path[0], std::max(levels_ - 1, 0));
  return fields_[found->second].at(path.subspan(1));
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
  if (was == kText && type().kind == kJson) shapes_ |= kStaysText;
  if ((was == kInteger || was == kDecimal) && type().kind == kFloat) shapes_ |= kSeenDecimal;
  for (std::size_t i = 0; i < before.fields_.size(); ++i) fields_[i].follow(before.fields_[i]);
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
