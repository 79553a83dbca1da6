#include "connectors/sqlite/observed_column.h"

#include "data/number_text.h"

namespace floodmark::sqlite {
namespace {

// These numbers are stored in checkpoints.
enum Finding : std::uint16_t {
  kSmallInteger = 1,  // A double holds it.
  kLargeInteger = 2,
  kReal = 4,
  kNumeral = 8,  // Text that reads as a number.
  kWords = 16,   // Any other text.
  kBlob = 32,
  kNotUtf8 = 64,
  kStray = 128,         // The declared type does not hold it.
  kNotATimestamp = 256  // In a DATE column, a timestamp does not hold it either.
};

constexpr unsigned kNumbers = kSmallInteger | kLargeInteger | kReal;
constexpr unsigned kTexts = kNumeral | kWords;

// Above those come two sets of bits: the traits that some text has, and those that some text lacks.
constexpr unsigned kFirstTrait = 9;
constexpr unsigned kTraits = 11;
constexpr unsigned kAllTraits = (1U << kTraits) - 1;

// Two different texts with the same traits are different times or UUIDs. A text for which that
// cannot be said both has and lacks every trait.
unsigned layout_of(std::string_view text, bool is_uuid) {
  constexpr std::size_t kDateLength = 10;
  constexpr std::size_t kUuidLength = 36;
  const std::string_view clock =
      text.find(':') < kDateLength ? text : text.substr(std::min(text.size(), kDateLength));
  const bool has_upper = std::ranges::any_of(text, [](char c) { return c >= 'A' && c <= 'Z'; });
  const bool has_lower = std::ranges::any_of(text, [](char c) { return c >= 'a' && c <= 'z'; });
  const bool has_offset = !is_uuid && clock.find_first_of("+-") != std::string_view::npos;
  if ((has_upper && has_lower) || text.size() > kUuidLength ||
      (has_offset && !text.ends_with("+00:00")))
    return ~0U << kFirstTrait;
  auto traits = static_cast<unsigned>(text.size());
  for (const bool trait : {has_upper, has_lower, has_offset, clock.starts_with(' '),
                           clock.ends_with('Z') || clock.ends_with('z')})
    traits = traits * 2 + static_cast<unsigned>(trait);
  return (traits | (~traits & kAllTraits) << kTraits) << kFirstTrait;
}

bool may_be_in_number(char c) {
  return is_digit(c) || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E';
}

unsigned class_of(const Stored& value) {
  constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;
  if (value.storage == SQLITE_FLOAT) return kReal;
  if (value.storage == SQLITE_INTEGER)
    return value.integer >= -kExactInDouble && value.integer <= kExactInDouble ? kSmallInteger
                                                                               : kLargeInteger;
  const unsigned encoding = is_utf8(value.bytes) ? 0 : kNotUtf8;
  if (value.storage == SQLITE_BLOB) return kBlob | encoding;
  const bool is_numeral =
      std::ranges::all_of(value.bytes, may_be_in_number) && Decimal::try_parse(value.bytes);
  return (is_numeral ? kNumeral : kWords) | encoding;
}

bool converts(ColumnBuilder& scratch, const Stored& value) {
  if (scratch.bytes() > kBatchBytes / 64) scratch.finish();
  try {
    append_value(scratch, Transport::kTyped, value);
    return true;
  } catch (const BadValue&) {
    return false;
  }
}

// `found` is what class_of() gave for the value.
bool is_held(ColumnBuilder& scratch, const Stored& value, unsigned found) {
  switch (scratch.type().kind) {
    case kInteger: return value.storage == SQLITE_INTEGER;
    case kFloat: return (found & (kReal | kSmallInteger)) != 0 || non_finite(value.bytes);
    case kText: return (found & (kNumbers | kNotUtf8)) == 0;
    case kBinary: return value.storage == SQLITE_BLOB;
    default: return converts(scratch, value);
  }
}

}  // namespace

bool has_many_formats(const Type& type) {
  return type.is_timestamp() || type.kind == kDate || type.kind == kTime || type.kind == kUuid;
}

bool ObservedColumn::add(const Stored& value, bool is_trusted) {
  if (value.storage == SQLITE_NULL) return false;
  const unsigned before = findings_;
  const unsigned found = class_of(value);
  findings_ |= found;
  if (value.storage == SQLITE_TEXT && has_many_formats(declared_))
    findings_ |= layout_of(value.bytes, declared_.kind == kUuid);
  if (declared_.kind == kUntyped || (is_trusted && findings_ == before)) return findings_ != before;
  if (!has(kStray) && !is_held(scratch_, value, found)) findings_ |= kStray;
  if (declared_.kind == kDate && has(kStray) && !has(kNotATimestamp)) {
    ColumnBuilder timestamps(Type::of(kTimestamp));
    if (!converts(timestamps, value)) findings_ |= kNotATimestamp;
  }
  return findings_ != before;
}

Type ObservedColumn::type_by_values() const {
  if (declared_.kind == kDate && !has(kNotATimestamp)) return Type::of(kTimestamp);
  if (has(kNotUtf8) || (has(kBlob) && (!has(kTexts) || declared_.kind == kBinary)))
    return Type::of(kBinary);
  if (has(kTexts)) return Type::of(kText);
  if (has(kLargeInteger)) return has(kReal) ? Type::of(kDecimal) : Type::integer(64);
  if (has(kReal) || may_hold_fractions(declared_)) return Type::floating(64);
  return has(kSmallInteger) ? Type::integer(64) : Type::of(kUntyped);
}

Type ObservedColumn::type() const {
  if (declared_.kind != kUntyped && !has_strays()) return declared_;
  Type type = type_by_values();
  type.loose = true;
  type.native = declared_.native;
  return type;
}

Type ObservedColumn::compared_type() const {
  return declared_.kind != kUntyped && cursor_kind(declared_) && type().kind != kTimestamp &&
                 has(kTexts | kBlob)
             ? declared_
             : type();
}

bool ObservedColumn::has_strays() const { return has(kStray); }

bool ObservedColumn::contradicts_affinity() const {
  switch (affinity_of(declared_)) {
    case Affinity::kText: return has(kNumbers);
    case Affinity::kNumeric: return has(kNumeral) || (declared_.kind == kInteger && has(kReal));
    default: return false;
  }
}

bool ObservedColumn::mixes_layouts() const {
  return (findings_ >> kFirstTrait & findings_ >> (kFirstTrait + kTraits)) != 0;
}

bool ObservedColumn::may_merge_values() const {
  return (has(kNumbers) && has(kNumeral)) || (has(kBlob) && has(kNumbers | kTexts));
}

}  // namespace floodmark::sqlite
