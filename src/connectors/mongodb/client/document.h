#pragma once

#include <bson/bson.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

namespace floodmark::mongodb {

// Commands are written as MongoDB's extended JSON.
using Json = nlohmann::ordered_json;

// An object of the C library, with the function that destroys it.
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Document {
 public:
  Document() : bson_(bson_new()) {}
  explicit Document(const Json& json);
  explicit Document(const bson_t& other) : bson_(bson_copy(&other)) {}
  static Document of_bytes(std::string_view bytes);

  bson_t* get() const { return bson_.get(); }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(bson_get_data(get())), get()->len};
  }
  void clear() const { bson_reinit(get()); }

  std::optional<bson_iter_t> find(std::string_view name) const;
  // Copies the document or array that a field holds.
  static Document at(const bson_iter_t& field);
  const Document& add(std::string_view name, const bson_iter_t& value) const;
  const Document& add(std::string_view name, const Document& value) const;
  const Document& add_array(std::string_view name, const Document& items) const;

  // Numbers lose their BSON types, so use this for replies, not for the user's data.
  Json json() const;

 private:
  struct Destroy {
    void operator()(_bson_t* bson) const { bson_destroy(bson); }
  };
  std::unique_ptr<_bson_t, Destroy> bson_;
};

inline std::string_view name_of(const bson_iter_t& field) {
  return {bson_iter_key(&field), bson_iter_key_len(&field)};
}

// Calls `visit` with each field of a document, or with each item of an array.
template <typename Visit>
void for_each_field(const bson_t& document, Visit visit) {
  bson_iter_t field;
  for (bool readable = bson_iter_init(&field, &document); readable && bson_iter_next(&field);)
    visit(field);
}

}  // namespace floodmark::mongodb
