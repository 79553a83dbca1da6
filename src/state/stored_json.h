// What the JSON formats of a table's state have in common.
#pragma once

#include <nlohmann/json.hpp>

#include "base/failure.h"
#include "base/text.h"
#include "floodmark/value.h"

namespace floodmark::stored {

using Json = nlohmann::ordered_json;

inline Json to_json(const std::optional<Value>& value) {
  return value ? Json{{"type", to_string(value->kind())}, {"value", value->text()}} : Json();
}

inline std::optional<Value> value_from(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Value::parse(parse_value_kind(json.at("type").get<std::string>()),
                      json.at("value").get<std::string>());
}

inline std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Parses "" as an empty State. `read` must accept every format from 1 to `format`.
template <typename State, typename Read>
State parse_state(const std::string& text, int format, Read read) {
  if (text.empty()) return {};
  try {
    const Json json = Json::parse(text);
    if (const Json& found = json.at("format");
        !found.is_number_integer() || found < 1 || found > format)
      refuse("it has format {}, and this floodmark reads formats up to {}",
             json.at("format").dump(), format);
    return read(json);
  } catch (const std::exception& error) {
    fail(ErrorKind::kDestination,
         "the table's state in _floodmark_state cannot be used: {}. Upgrade floodmark, or forget "
         "the state with floodmark state reset.",
         excerpt(error.what(), 200));
  }
}

}  // namespace floodmark::stored
