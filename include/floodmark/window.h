// A range of cursor values. It knows nothing of any database.
#pragma once

#include <optional>
#include <string>

#include "floodmark/value.h"

namespace floodmark {

// One end of a window. With no value, that end is open.
struct Edge {
  std::optional<Value> value;
  bool included = true;

  bool operator==(const Edge&) const = default;
};

struct Window {
  std::string expression;  // The cursor: a column's name, or SQL.
  Edge start;
  Edge stop;

  bool operator==(const Window&) const = default;
};

// Returns interval notation, such as "(50, 110]" or "(-inf, 50]".
std::string to_string(const Window& window);

}  // namespace floodmark
