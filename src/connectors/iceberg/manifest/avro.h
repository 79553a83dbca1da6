// Avro's container files, as far as Iceberg's manifests need them. Values are decoded when asked
// for.
#pragma once

#include <deque>
#include "base/failure.h"
#include "contract/json/stored_state.h"

namespace floodmark::iceberg {

using stored_state::Json;
using stored_state::member;

struct AvroType {
  enum class Kind : std::uint8_t {
    kNull,
    kBoolean,
    kInt,
    kLong,
    kFloat,
    kDouble,
    kBytes,
    kString,
    kFixed,
    kArray,
    kMap,
    kUnion,
    kRecord
  };

  Kind kind = Kind::kNull;
  std::size_t size = 0;  // That of a fixed.
  std::vector<std::shared_ptr<const AvroType>> children;
  std::vector<int> ids;  // Iceberg's, for a record's fields.
  Json json;
  std::size_t parts = 1;  // Counts this type, and all within it.
};

// One value in a file, which must outlive it. A missing one is null. The methods throw BadValue if
// the bytes are damaged, or the value is of another type.
class Datum {
 public:
  Datum() = default;
  // Takes one value off the start of `bytes`.
  static Datum take(const AvroType& type, std::string_view& bytes);

  bool is_null() const { return type_ == nullptr || type_->kind == AvroType::Kind::kNull; }
  const AvroType& type() const { return *type_; }
  std::string_view encoded() const { return bytes_; }

  std::int64_t integer() const;
  std::int64_t integer_or(std::int64_t otherwise) const {
    return is_null() ? otherwise : integer();
  }
  // Returns a string or binary value, or the bytes of a fixed, a float or a boolean.
  std::string_view bytes() const;
  // Returns an array's items or a record's fields. A map gives each key and then its value.
  std::vector<Datum> items() const;

 private:
  const AvroType* type_ = nullptr;
  std::string_view bytes_;
};

class AvroRecord {
 public:
  explicit AvroRecord(const Datum& record);
  Datum operator[](int id) const;

 private:
  const AvroType* type_;
  std::vector<Datum> fields_;
};

class AvroFile {
 public:
  // Throws BadValue.
  explicit AvroFile(std::string_view bytes);
  AvroFile(const AvroFile&) = delete;
  AvroFile& operator=(const AvroFile&) = delete;
  ~AvroFile() = default;

  std::map<std::string, std::string> header;
  std::vector<Datum> records;

 private:
  std::shared_ptr<const AvroType> type_;
  std::deque<std::string> blocks_;
};

// Appends values in Avro's encoding. An optional value is a union that has null first.
struct AvroBytes {
  std::string bytes;

  AvroBytes& integer(std::int64_t value);
  AvroBytes& text(std::string_view value);
  AvroBytes& raw(std::string_view encoded);
  AvroBytes& none() { return integer(0); }
  AvroBytes& some() { return integer(1); }
  AvroBytes& array(const Names& encoded_items);
};

std::string avro_file(const Json& schema, std::map<std::string, std::string> header,
                      const Names& records);

}  // namespace floodmark::iceberg
