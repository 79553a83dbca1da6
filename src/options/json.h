// What --json prints.
#pragma once

#include <nlohmann/json.hpp>

#include "data/number_text.h"
#include "floodmark/value.h"

namespace floodmark::options {

using Json = nlohmann::ordered_json;

// Integers are numbers. All else is text, which no JSON reader can round.
inline Json to_json(const std::optional<Value>& value) {
  if (!value) return nullptr;
  return value->kind() == ValueKind::kInteger ? Json(parse_integer(value->text()))
                                              : Json(value->text());
}

}  // namespace floodmark::options
