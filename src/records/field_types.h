// The columns of records that have no schema, from the shapes of all their values.
#pragma once

#include <map>
#include <unordered_map>

#include "data/type.h"

namespace floodmark::records {

// Their numbers are stored in memos, so new ones go last.
enum class Shape : std::uint8_t {
  kNull,
  kBoolean,
  kSmallInteger,  // Of 32 bits.
  kInteger,       // That a double holds.
  kLargeInteger,
  kDouble,
  kDecimal,
  kText,
  kOther,  // Objects, arrays, and what only JSON can say.
  kTime,
  kObjectId,
  kBinary,
  kUuid,
};

Shape shape_of_integer(std::int64_t value);

class FieldTypes {
 public:
  // A new field is added. `guess` is tried first, since records tend to keep their order.
  std::size_t position(std::string_view name, std::size_t guess);
  // Returns whether the field is new, or its type has changed.
  bool add(std::size_t field, Shape shape) {
    const unsigned bit = 1U << static_cast<unsigned>(shape);
    return (fields_[field].shapes & bit) == 0 && add_shapes(field, bit);
  }
  void merge(const FieldTypes& other);

  std::size_t size() const { return fields_.size(); }
  const std::string& name(std::size_t field) const { return fields_[field].name; }
  // A field with several kinds of value is JSON, unless all are numbers.
  Schema columns() const;

  std::string text() const;
  static FieldTypes parse(const std::string& text);

 private:
  struct Field {
    std::string name;
    unsigned shapes = 0;
  };

  bool add_shapes(std::size_t field, unsigned shapes);

  std::vector<Field> fields_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace floodmark::records
