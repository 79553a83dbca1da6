#pragma once

#include "contract/source.h"
#include "floodmark/discover.h"

namespace floodmark {

// The columns that plausibly grow as rows are written, going by their names and types, with the
// likeliest first. `indexed` is as in TableFacts.
std::vector<LikelyCursor> likely_cursors(const Source& source, const std::optional<Names>& indexed);

}  // namespace floodmark
