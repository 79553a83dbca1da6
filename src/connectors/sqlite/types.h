// Maps SQLite's declared types to floodmark's, and back. A declaration only says what a column is
// meant to hold, so its values have the last word: see observed_column.h.
#pragma once

#include "data/type.h"

namespace floodmark::sqlite {

// This is what SQLite does to a value on its way into a column.
enum class Affinity : std::uint8_t {
  kNone,
  kText,     // Numbers become text.
  kNumeric,  // Text that looks like a number becomes one.
};

Affinity affinity_of(const Type& type);
// Returns kUntyped if the declaration implies no type.
Type parse_type(const std::string& declared);
// Whether it is declared NUMERIC or DECIMAL, whose whole numbers SQLite stores as integers.
bool may_hold_fractions(const Type& declared);
Type stored_type(const Type& type);

}  // namespace floodmark::sqlite
