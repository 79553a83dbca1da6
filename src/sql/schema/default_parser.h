#pragma once

#include "contract/table_design.h"

namespace floodmark {

// Recognises a literal, or a function that every engine has, through any brackets and casts.
// Returns nothing for NULL.
std::optional<ColumnDefault> parse_default(const std::string& sql);

}  // namespace floodmark
