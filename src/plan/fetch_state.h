// Tells a source that fetches its rows, such as a web API, where the run's reads will begin.
#pragma once

#include "plan/source_state.h"

namespace floodmark {

std::unique_ptr<SourceState> fetch_state(const ResolvedRequest& request, Source& source);

}  // namespace floodmark
