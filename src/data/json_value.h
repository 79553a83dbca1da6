// A JSON value that is parsed and yet keeps every digit of its numbers.
#pragma once

#include <optional>

#include "data/type.h"

namespace floodmark {

inline constexpr int kMaxJsonDepth = 1000;

struct JsonValue {
  enum class Kind : std::uint8_t { kNull, kTruth, kNumber, kString, kArray, kObject };

  Kind kind = Kind::kNull;
  std::string text;              // A string's content, or a number, true or false as written.
  std::string name;              // Its key, if it is in an object.
  std::vector<JsonValue> items;  // An array's elements, or an object's members.

  // Throws BadValue for what is not JSON, or is nested deeper than kMaxJsonDepth.
  static JsonValue parse(std::string_view json);

  bool is_null() const { return kind == Kind::kNull; }
  // Of members with one name, the last counts.
  const JsonValue* find(std::string_view member) const;
  // Writes no white space.
  void write(std::string& json) const;
  std::string json() const;

  // MongoDB's extended JSON wraps what JSON lacks, as in {"$date": "2025-01-01T00:00:00Z"}. For
  // such a value, this returns its kind and its exact text.
  std::optional<std::pair<TypeKind, std::string>> unwrapped() const;
  // Returns a scalar's text, also a wrapped one's, or else its JSON.
  std::string plain_text() const;
};

void append_json_string(std::string& json, std::string_view text);

// Throws BadValue if a column of this form would change the value.
void check_json_fits(std::string_view json, JsonForm form);
// Returns one text for equal values, whatever the order of their keys or the spelling of numbers.
std::string canonical_json(std::string_view json);

}  // namespace floodmark
