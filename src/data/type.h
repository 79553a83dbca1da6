// Column types, independent of any engine, and the rules for which type can hold which.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "floodmark/value.h"

namespace floodmark {

enum class TypeKind : std::uint8_t {
  kBoolean,
  kInteger,
  kFloat,
  kDecimal,
  kText,
  kBinary,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kInterval,
  kUuid,
  kJson,
  kEnum,
  kOther,    // Arrays, ranges and the like. They travel as their engine's text.
  kUntyped,  // In a source, no value shows the type. In a destination, any value fits.
};

using enum TypeKind;

// A type as its own engine knows it.
struct NativeType {
  enum class Reach : std::uint8_t {
    kLocal,     // Defined in one database only.
    kPortable,  // Every database of this engine has it.
    kVerbatim,  // Portable, and values can be copied in the engine's own encoding.
  };

  std::string engine;  // Empty for a type that came from no engine.
  std::string name;
  Reach reach = Reach::kLocal;
  bool was_text = false;  // Tables with a format 1 run log store this type as text.

  bool operator==(const NativeType&) const = default;
};

struct Type {
  TypeKind kind = kText;
  // Bits of an integer or float; digits of a decimal and characters of a text (0: no limit);
  // digits after the second of a time, timestamp or interval.
  int size = 0;
  int scale = 0;
  bool padded = false;   // Text filled with spaces up to `size`.
  bool trimmed = false;  // Text that loses the spaces at its end.
  bool loose = false;    // The engine does not enforce the type, so any value may turn up.
  NativeType native;
  // Inferred from a file's values. Their text is available, and other types may hold them too.
  bool inferred = false;
  int digits_seen = 0;         // An inferred number has at most this many digits before the point,
  int places_seen = 0;         // and this many after it.
  bool may_be_whole = false;   // Its points could also separate thousands, as in 1.234.
  bool has_spellings = false;  // Two different texts in the file could be one value.

  static Type of(TypeKind kind);
  static Type integer(int bits) { return {.kind = kInteger, .size = bits}; }
  static Type floating(int bits) { return {.kind = kFloat, .size = bits}; }
  static Type decimal(int precision, int scale) {
    return {.kind = kDecimal, .size = precision, .scale = scale};
  }
  // Accepts a name from to_string(), or a common SQL synonym. Refuses any other.
  static Type parse(std::string_view name);

  bool is_timestamp() const { return kind == kTimestamp || kind == kTimestampTz; }
  bool is_number() const { return kind == kInteger || kind == kDecimal || kind == kFloat; }
  bool operator==(const Type&) const = default;
};

inline constexpr int kMicrosecondDigits = 6;
inline constexpr int kNanosecondDigits = 9;
inline constexpr int kMaxFixedDecimalDigits = 38;

std::string to_string(const Type& type);
// Returns the numbers in "decimal(12, 2)".
std::vector<int> type_arguments(std::string_view name);

bool same_native(const Type& a, const Type& b);
// Whether a column of type `holder` can take values of type `type` without changing one. In a few
// pairs, such as a 64-bit integer into a double, that depends on the value, and casts check it.
bool holds(const Type& holder, const Type& type);
// Returns a type that holds every value of both, if they are of one family.
std::optional<Type> widen(const Type& a, const Type& b);
// Returns nullopt for a type with no usable order.
std::optional<ValueKind> cursor_kind(const Type& type);
// Returns the plainest type with values of this kind.
Type type_of(ValueKind kind);

struct Column {
  std::string name;
  Type type;

  bool operator==(const Column&) const = default;
};

using Schema = std::vector<Column>;

Names names_of(const Schema& schema);
// Returns null if no column has exactly this name.
const Column* find_column(const Schema& schema, std::string_view name);

}  // namespace floodmark
