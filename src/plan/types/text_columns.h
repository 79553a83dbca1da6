#pragma once

#include "data/type.h"

namespace floodmark {

// Says why a column of this type, or a part of it, is stored as text, and how to change that.
// Returns "" if it is not. `obstacle` is set if its values are the cause.
std::string why_text(const Column& column, const Type& stored, const std::string& obstacle);

}  // namespace floodmark
