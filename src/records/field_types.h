// Infers the columns of schemaless records from the shapes of all their values.
#pragma once

#include <unordered_map>

#include "data/type.h"

namespace floodmark::records {

// The numbers are stored in inferred schemas, so new shapes go last.
enum class Shape : std::uint8_t {
  kNull,
  kBoolean,
  kSmallInteger,  // It fits 32 bits.
  kInteger,       // A double holds it exactly.
  kLargeInteger,
  kDouble,
  kDecimal,
  kText,
  kOther,  // Only JSON holds it, as with objects and arrays.
  kTime,
  kObjectId,
  kBinary,
  kUuid,
};

Shape shape_of_integer(std::int64_t value);

class FieldTypes {
 public:
  // Adds the field if it is new. `guess` is tried first, since records tend to keep their order.
  std::size_t position(std::string_view name, std::size_t guess);
  // Returns whether the field is new, or its type has changed.
  bool add(std::size_t field, Shape shape) {
    const unsigned bit = 1U << static_cast<unsigned>(shape);
    return (fields_[field].shapes & bit) == 0 && add_shapes(field, bit);
  }
  void merge(const FieldTypes& other);

  std::size_t size() const { return fields_.size(); }
  bool has(std::size_t field, Shape shape) const {
    return (fields_[field].shapes >> static_cast<unsigned>(shape) & 1) != 0;
  }
  const std::string& name(std::size_t field) const { return fields_[field].name; }
  // A field with several kinds of value is JSON, unless all are numbers.
  Schema columns() const;
  Type type(std::size_t field) const;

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
