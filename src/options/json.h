// What --json prints.
#pragma once

#include <iostream>
#include <nlohmann/json.hpp>

#include "core/number_text.h"
#include "floodmark/value.h"

namespace floodmark::options {

using Json = nlohmann::ordered_json;

// Integers are numbers. All else is text, which no JSON reader can round.
inline Json to_json(const std::optional<Value>& value) {
  if (!value) return nullptr;
  return value->kind() == ValueKind::kInteger ? Json(parse_integer(value->text()))
                                              : Json(value->text());
}

inline void print_json(const Json& json) {
  std::cout << json.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace floodmark::options
