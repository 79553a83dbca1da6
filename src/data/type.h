// Column types, independent of any engine, and the rules for which type can hold which.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <functional>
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
  kOther,    // Ranges and the like. They travel as their engine's text.
  kUntyped,  // In a source, no value shows the type. In a destination, any value fits.
  kGeometry,
  kList,
  kStruct,
  kMap,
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
  bool was_text = false;       // Tables with a format 1 run log store this type as text.
  bool prints_itself = false;  // The engine can give a nested value or a geometry as its own text.
  bool is_here = false;        // It is that of a column in the table being loaded.
  bool is_text = false;        // The engine keeps or sends its values as text, whatever they are.

  // A typed read gives two values alike only if the engine prints them alike, or else fails.
  bool decodes_exactly = false;

  bool operator==(const NativeType&) const = default;
};

// What a JSON column does to the text that it is given.
enum class JsonForm : std::uint8_t {
  kText,      // It keeps it.
  kVerbatim,  // The same, and no other form will do for its values.
  kBinary,    // It keeps the values, but not the order of keys, nor a key that is repeated.
};

struct Column;

struct Type {
  TypeKind kind = kText;
  // Bits of an integer or float; digits of a decimal and characters of a text (0: no limit);
  // digits after the second of a time, timestamp or interval; the SRID of a geometry.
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
  // A list has one, for its elements; a map two, for its keys and values; a struct its fields.
  std::vector<Column> children;
  Names labels;  // An enum's, in order. Empty if they are not known.
  JsonForm json = JsonForm::kText;
  bool required = false;  // The column, or this part of it, cannot hold NULL.
  bool measured = false;  // A decimal whose scale is the least that holds the values.

  static Type of(TypeKind kind);
  static Type integer(int bits);
  static Type floating(int bits);
  static Type decimal(int precision, int scale);
  static Type list(Type element);
  static Type map(Type key, Type value);
  static Type structure(std::vector<Column> fields);
  // Accepts a name from to_string(), or a common SQL synonym. Refuses any other.
  static Type parse(std::string_view name);

  bool is_timestamp() const { return kind == kTimestamp || kind == kTimestampTz; }
  bool is_dated() const { return kind == kDate || is_timestamp(); }
  bool is_number() const { return kind == kInteger || kind == kDecimal || kind == kFloat; }
  bool is_nested() const { return kind >= kList; }
  bool operator==(const Type&) const;
};

struct Column {
  std::string name;
  Type type;

  bool operator==(const Column&) const = default;
};

using Schema = std::vector<Column>;

inline constexpr int kMicrosecondDigits = 6;
inline constexpr int kNanosecondDigits = 9;
inline constexpr int kMaxFixedDecimalDigits = 38;
inline constexpr int kAnySrid = -1;        // Each geometry has its own.
inline constexpr int kAnyDimensions = -1;  // The size of a list whose values may be lists of lists.
inline constexpr int kMaxTypeDepth = 32;

std::string to_string(const Type& type);
// Returns the numbers in "decimal(12, 2)".
std::vector<int> type_arguments(std::string_view name);

// Whether the test holds for the type, or for one at any depth within it.
bool has_part(const Type& type, const std::function<bool(const Type&)>& test);
// Returns a nested type with each of its children changed, and no native name.
Type with_children(const Type& nested, const std::function<Type(const Type&)>& change);
// Returns a list of lists, so many deep, with the native name of this one.
Type with_dimensions(Type list, int dimensions);
// Gives a list of kAnyDimensions those of `other`. Any other type stays as it is.
Type as_deep_as(const Type& type, const Type& other);
int dimensions_of(const Type& type);
// False for a struct with no fields, or with names that are empty or differ only in letter case.
bool has_usable_fields(const Type& type);
// Returns the child of `other` that stands for this child of `type`, or null.
const Column* matching_child(const Type& type, std::size_t child, const Type& other);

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

Names names_of(const Schema& schema);
// Returns null if no column has exactly this name.
const Column* find_column(const Schema& schema, std::string_view name);

}  // namespace floodmark
