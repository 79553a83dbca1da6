// Takes fields out of structs, maps and JSON documents, as columns of their own.
#pragma once

#include "data/cells.h"
#include "transform/document_fields.h"

namespace floodmark {

struct TakenField {
  std::string name;
  Names path;  // From the column that is read. It may be empty if `skips_objects`.
  Type type;
  bool skips_objects = false;  // An object there is flattened, and gives NULL here.
  bool is_new = false;         // It had no value in any row that was loaded before.
  bool is_inferred = false;    // The documents' values have decided its type.
  // What the documents are known to hold. One that does not fit this is a data error.
  std::shared_ptr<const DocumentFields> known;
};

// Follows a path as far as it leads through structs.
struct StructSteps {
  StructSteps(const Type& column, const Names& path);

  std::vector<std::size_t> positions;
  Type type;   // What they lead to.
  Names rest;  // The steps inside that.
};

// Parses the values that the steps lead to. A NULL gives JSON's null.
std::vector<JsonValue> documents_in(const arrow::ArrayData& values, const StructSteps& steps,
                                    const std::string& column, std::int64_t first_row);

// Serves one read. It parses each document once, however many fields are taken from it.
class FieldTaker {
 public:
  void begin_batch() { documents_.clear(); }
  std::shared_ptr<arrow::ArrayData> take(const arrow::ArrayData& values, const Column& column,
                                         const TakenField& field, std::int64_t first_row);

 private:
  using Place = std::pair<std::string, std::vector<std::size_t>>;

  std::map<Place, std::vector<JsonValue>> documents_;
  std::map<Place, DocumentFields> known_;
};

}  // namespace floodmark
