// Parses the top-level fields of a JSON object, and keeps every digit of its numbers.
#pragma once

#include <functional>
#include <memory>

#include "data/cells.h"
#include "records/field_types.h"

namespace floodmark::records {

struct JsonField {
  Shape shape = Shape::kNull;
  std::string_view json;  // This is the value as written.
  std::string_view text;  // This is a string's content, or else `json`.
};

// Throws BadValue.
void append_field(ColumnBuilder& builder, const WireColumn& column, const JsonField& field);

class JsonFields {
 public:
  JsonFields();
  JsonFields(const JsonFields&) = delete;
  JsonFields& operator=(const JsonFields&) = delete;
  ~JsonFields();

  // The fields stay valid until the next call. Throws BadValue unless the text is one object.
  void parse(std::string_view json,
             const std::function<void(std::string_view, const JsonField&)>& visit);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace floodmark::records
