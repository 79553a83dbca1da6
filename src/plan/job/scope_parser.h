#pragma once

#include "contract/query.h"

namespace floodmark {

// Parses --scope: an AND of comparisons, IN and IS NULL, each between one of `columns` and
// literals. Refuses anything else, since two engines must agree on which rows it means.
Scope parse_scope(const std::string& text, const Schema& columns);

}  // namespace floodmark
