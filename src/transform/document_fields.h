// What the documents in a JSON column have been seen to hold, as far as a load looks into them.
#pragma once

#include <map>

#include <span>
#include "data/json_value.h"

namespace floodmark {

class DocumentFields {
 public:
  // It learns every field down to `levels` below itself, and only those that at() has added further
  // down.
  explicit DocumentFields(std::string name = "", int levels = 0)
      : name_(std::move(name)), levels_(levels) {}

  // Adds the field if it is not known.
  DocumentFields& at(std::span<const std::string> path);
  const DocumentFields* find(std::span<const std::string> path) const;
  // It will be taken whole, and so its own fields are not looked for.
  void keep_whole() { levels_ = 0; }

  // Returns whether a field is new, or has another type than before.
  bool learn(const JsonValue& value);
  // Call after learning more, with a copy from before. It keeps the types from changing their
  // family where they need not.
  void follow(const DocumentFields& before);

  const std::string& name() const { return name_; }
  const std::vector<DocumentFields>& fields() const { return fields_; }
  std::size_t count() const;
  bool is_flattened() const { return levels_ > 0; }
  bool has_objects() const;
  bool has_arrays() const;
  // If it is flattened, this is the type of the values that are not objects. It is kUntyped if
  // there are none.
  Type type() const;

  // Throws Error for a damaged text.
  static DocumentFields parse(const std::string& text);
  std::string text() const;

 private:
  static DocumentFields from_json(const JsonValue& json);
  // Returns a copy that has seen no values.
  DocumentFields blank() const;

  std::string name_;
  int levels_;
  unsigned shapes_ = 0;
  std::vector<DocumentFields> fields_;
  std::map<std::string, std::size_t> positions_;
  std::map<std::string, std::size_t> first_spellings_;  // The same, by the name in lower case.
};

}  // namespace floodmark
