// A piece of a JSON reply, which stays as it was written, so that no number loses a digit.
//
//   const JsonText reply = JsonText::parse(body);
//   for (const JsonText& row : reply["result"]["rows"].elements()) spool.append(row.json());
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "base/text.h"

namespace floodmark::web {

class JsonText {
 public:
  JsonText() = default;  // It is absent, which also counts as null.
  // Drops white space. Throws BadValue, with no part of the text.
  static JsonText parse(std::string_view json);

  bool is_present() const { return !json_.empty(); }
  bool is_null() const { return json_.empty() || json_ == "null"; }
  bool is_object() const { return json_.starts_with('{'); }
  bool is_array() const { return json_.starts_with('['); }
  bool is_string() const { return json_.starts_with('"'); }
  bool is_scalar() const { return !is_null() && !is_object() && !is_array(); }

  std::string_view json() const { return json_.empty() ? "null" : json_; }
  // Returns a string's content, "" for null, or else the JSON.
  std::string text() const;
  // These give nothing for a value of another kind.
  std::vector<std::pair<std::string, JsonText>> members() const;
  std::vector<JsonText> elements() const;
  JsonText operator[](std::string_view name) const;

 private:
  JsonText(std::shared_ptr<const std::string> whole, std::string_view json)
      : whole_(std::move(whole)), json_(json) {}

  std::shared_ptr<const std::string> whole_;  // It is padded for the parser.
  std::string_view json_;
};

// The part of JSONPath that leads down: names, indexes and *, as in $.data[*].node.
class JsonPath {
 public:
  JsonPath() = default;  // It is $.
  explicit JsonPath(const Names& names);
  // Refuses filters, slices and "..".
  static JsonPath parse(std::string_view text);

  // Returns nullopt if the value lacks the path. An empty array on the way gives no value.
  std::optional<std::vector<JsonText>> find_all(const JsonText& root) const;
  JsonText find(const JsonText& root) const;
  // If a * comes before the last step, returns the path up to and with the first.
  std::optional<JsonPath> fan() const;
  // Returns nothing unless every step is a name.
  Names names() const;
  const std::string& text() const { return text_; }

 private:
  struct Every {};
  std::vector<std::variant<std::string, std::int64_t, Every>> steps_;
  std::string text_ = "$";
};

// Adds a member to the JSON of an object that has no white space.
void add_member(std::string& object, std::string_view name, std::string_view json);

}  // namespace floodmark::web
