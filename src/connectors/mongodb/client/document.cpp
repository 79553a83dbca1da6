#include "connectors/mongodb/client/document.h"

#include "base/failure.h"

namespace floodmark::mongodb {
namespace {

const Document& checked(const Document& document, bool appended) {
  if (!appended) throw BadValue("it cannot be put in a BSON document");
  return document;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass *this.
}

int length(std::string_view name) { return static_cast<int>(name.size()); }

}  // namespace

Document::Document(const Json& json) {
  const std::string text = json.dump();
  bson_error_t error;
  bson_.reset(bson_new_from_json(reinterpret_cast<const std::uint8_t*>(text.data()),
                                 std::ssize(text), &error));
  if (!bson_)
    refuse("MongoDB's extended JSON was expected: {}", static_cast<const char*>(error.message));
}

Document Document::of_bytes(std::string_view bytes) {
  bson_t view;
  if (!bson_init_static(&view, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()))
    throw BadValue("it is not a BSON document");
  return Document(view);
}

std::optional<bson_iter_t> Document::find(std::string_view name) const {
  bson_iter_t field;
  if (!bson_iter_init_find_w_len(&field, get(), name.data(), length(name))) return std::nullopt;
  return field;
}

Document Document::at(const bson_iter_t& field) {
  std::uint32_t size = 0;
  const std::uint8_t* bytes = nullptr;
  BSON_ITER_HOLDS_ARRAY(&field) ? bson_iter_array(&field, &size, &bytes)
                                : bson_iter_document(&field, &size, &bytes);
  return of_bytes({reinterpret_cast<const char*>(bytes), size});
}

const Document& Document::add(std::string_view name, const bson_iter_t& value) const {
  return checked(*this, bson_append_iter(get(), name.data(), length(name), &value));
}

const Document& Document::add(std::string_view name, const Document& value) const {
  return checked(*this, bson_append_document(get(), name.data(), length(name), value.get()));
}

const Document& Document::add_array(std::string_view name, const Document& items) const {
  return checked(*this, bson_append_array(get(), name.data(), length(name), items.get()));
}

Json Document::json() const {
  const std::unique_ptr<char, void (*)(void*)> text(bson_as_relaxed_extended_json(get(), nullptr),
                                                    bson_free);
  if (!text) throw BadValue("it is not valid BSON");
  return Json::parse(text.get());
}

}  // namespace floodmark::mongodb
